package builtin

import (
	"context"
	"fmt"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

const (
	samplesKey    = "bobbin.mapreduce.pi.samples"
	maxPiSamples  = 1e13 // in one map
	piGroup       = "Pi"
	insideName    = "Points inside the circle"
	allPointsName = "Points"
)

func configurePi(keys map[string]string, operands []string) error {
	maps, err := parseCount("MAPS", operands[0], 1, input.MaxSplits)
	if err != nil {
		return err
	}
	samples, err := parseCount("SAMPLES", operands[1], 1, maxPiSamples)
	keys[input.MapsKey], keys[samplesKey] = strconv.FormatInt(maps, 10), strconv.FormatInt(samples, 10)
	keys[task.ReducesKey], keys[task.OutputKey] = "0", ""
	return err
}

// pi needs no files: its result is two counters.
func pi(c task.Config) (task.Program, error) {
	r := c.Keys.Reader()
	maps, samples := r.Int(input.MapsKey, 1, 1, input.MaxSplits), r.Int(samplesKey, 1, 1, maxPiSamples)
	return task.Program{Plan: planRanges(maps*samples, maps, 1), Map: throwDarts, Conclude: func(counters counter.Values) (string, error) {
		inside, all := counters[counter.ID{Group: piGroup, Name: insideName}], counters[counter.ID{Group: piGroup, Name: allPointsName}]
		if all != maps*samples {
			return "", fmt.Errorf("the maps counted %d points, not %d", all, maps*samples)
		}
		return fmt.Sprintf("Estimated value of Pi is %s\n", big.NewRat(4*inside, all).FloatString(20)), nil
	}}, r.Err()
}

// throwDarts takes the points of the Halton sequence in bases 2 and 3, as Hadoop's example does.
func throwDarts(t *task.Task, in *task.Records, _ task.Emit) error {
	var inside int64
	for i := range in.Part.SizeBytes {
		n := uint64(in.Part.Offset + i + 1)
		x, y := float64(bits.Reverse64(n))/(1<<64)-0.5, mirrorInBase3(n)-0.5
		// The conversions forbid fused arithmetic, so that every machine agrees.
		if float64(x*x)+float64(y*y) <= 0.25 {
			inside++
		}
		if i%reportRows == 0 {
			if in.Reach(i); t.Context().Err() != nil {
				return context.Cause(t.Context())
			}
		}
	}
	t.Count(piGroup, insideName, inside)
	t.Count(piGroup, allPointsName, in.Part.SizeBytes)
	return nil
}

// mirrorInBase3 reflects a number's digits about the point.
func mirrorInBase3(n uint64) float64 {
	mirrored, scale := uint64(0), uint64(1)
	for ; n > 0; n /= 3 {
		mirrored, scale = 3*mirrored+n%3, 3*scale
	}
	return float64(mirrored) / float64(scale)
}
