package core

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/bobbin-cluster/bobbin/internal/exit"
)

// A script is lines of inputs, each shown with the effects that it has. m1 is a
// map, r0 a reducer, and m1.0 an attempt. The nodes a:1 and b:1 are in /r1, and
// c:1 and d:1 in /r2. Tasks take 1024 MB. Rewrite the output with -rewrite.
//
//	job KEY=VALUE...         start a job: see script.start
//	grant TASK NODE          a container arrives, and its attempt begins
//	status ATTEMPT 0.5 [moved] [fed]
//	done ATTEMPT             it succeeds, and its container ends
//	succeed ATTEMPT, fail ATTEMPT REASON..., end ATTEMPT STATUS [DIAGNOSTICS...]
//	unfetched REDUCER MAP, lose NODE, headroom MB, wait DURATION, progress
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s := script{T: t}
			for line := range strings.Lines(d.Input) {
				words := strings.Fields(line)
				fmt.Fprintln(&s.out, strings.Join(words, " "))
				s.do(words[0], words[1:])
				s.showEffects("")
			}
			return s.out.String()
		})
	})
}

type script struct {
	*testing.T
	job *Job
	now time.Time
	out strings.Builder
}

var testNodes = []Node{{"a:1", "/r1"}, {"b:1", "/r1"}, {"c:1", "/r2"}, {"d:1", "/r2"}}

func (s *script) do(verb string, args []string) {
	j := s.job
	switch verb {
	case "job":
		s.start(args)
	case "grant":
		if !j.Granted(s.now, s.attempt(args[0]).Task, args[1], 1024) {
			s.out.WriteString("    not wanted\n")
			return
		}
		j.Began(s.now, j.live[len(j.live)-1].Attempt)
	case "status":
		flags := strings.Join(args, " ")
		if !j.Reported(s.now, s.attempt(args[0]), Status{Progress: s.number(args[1]), Moved: strings.Contains(flags, "moved"), Fed: strings.Contains(flags, "fed")}) {
			s.out.WriteString("    not wanted\n")
		}
	case "done":
		j.Succeeded(s.now, s.attempt(args[0]))
		j.Ended(s.now, s.attempt(args[0]), 0, "")
	case "succeed":
		j.Succeeded(s.now, s.attempt(args[0]))
	case "fail":
		j.Failed(s.now, s.attempt(args[0]), strings.Join(args[1:], " "))
	case "end":
		j.Ended(s.now, s.attempt(args[0]), exit.Status(s.number(args[1])), strings.Join(args[2:], " "))
	case "unfetched":
		j.FetchFailed(s.now, s.attempt(args[0]), s.attempt(args[1]), "refused")
	case "lose":
		j.NodeLost(s.now, args[0])
	case "headroom":
		j.SetHeadroom(int64(s.number(args[0])))
	case "wait":
		const tick = 100 * time.Millisecond
		for waited := tick; waited <= s.duration(args[0]); waited += tick {
			s.now = s.now.Add(tick)
			j.Tick(s.now)
			s.showEffects("after " + waited.String() + ": ")
		}
	case "progress":
		fmt.Fprintf(&s.out, "    map %.2f reduce %.2f\n", j.Progress(Map), j.Progress(Reduce))
	default:
		s.Fatalf("no verb %q", verb)
	}
}

func (s *script) start(args []string) {
	policy := Policy{MemoryMB: 1024, MaxAttempts: 4}
	c := Config{Map: policy, Reduce: policy, Master: 1, SlowStart: 0.05, RampUp: 0.5, Patience: 10 * time.Second, MaxNodeFailures: 3}
	var kept []Result
	for _, arg := range args {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "maps":
			c.Splits = make([]Split, int(s.number(value)))
		case "split":
			c.Splits = append(c.Splits, Split{Hosts: strings.Split(value, ",")})
		case "reduces":
			c.Reduces = int(s.number(value))
		case "attempts":
			c.Map.MaxAttempts = int(s.number(value))
		case "limit":
			c.Map.MaxRunning = int(s.number(value))
		case "slowstart":
			c.SlowStart = s.number(value)
		case "timeout":
			c.Timeout = s.duration(value)
		case "speculate":
			c.Map.Speculate, c.Reduce.Speculate = true, true
		case "kept":
			attempt, node, _ := strings.Cut(value, "@")
			c.Master, kept = 2, append(kept, Result{s.attempt(attempt), node})
		default:
			s.Fatalf("no key %q", key)
		}
	}
	s.now = time.Unix(1e9, 0)
	s.job = New(s.now, c, testNodes, kept)
}

func (s *script) showEffects(prefix string) {
	for _, effect := range s.job.Effects() {
		var line string
		switch e := effect.(type) {
		case Ask:
			line = fmt.Sprintf("ask for %v at priority %d %s", e.Task, e.Priority, strings.Join(e.Hosts, ","))
		case Cancel:
			line = fmt.Sprintf("cancel %v", e.Task)
		case Launch:
			line = fmt.Sprintf("launch %v %s", e.Attempt, map[Locality]string{DataLocal: "data-local", RackLocal: "rack-local"}[e.Locality])
		case Stop:
			line = fmt.Sprintf("stop %v", e.Attempt)
		case Accept:
			line = fmt.Sprintf("%s %v", map[bool]string{false: "accept", true: "keep"}[e.Kept], e.Attempt)
		case Retract:
			line = fmt.Sprintf("retract %v", e.Attempt)
		case Report:
			line = fmt.Sprintf("%v %s: %s", e.Attempt, map[bool]string{false: "killed", true: "failed"}[e.Failed], e.Reason)
		case Avoid:
			line = fmt.Sprintf("avoid %s: %t", e.Node, e.Avoid)
		case Finish:
			line = fmt.Sprintf("finish %s", e.Failure)
		}
		fmt.Fprintf(&s.out, "    %s%s\n", prefix, strings.ReplaceAll(strings.TrimSpace(line), "\n", " | "))
	}
}

func (s *script) attempt(name string) Attempt {
	index, seq, _ := strings.Cut(name[1:], ".")
	return Attempt{Task{Kind(strings.IndexByte("mr", name[0])), int(s.number(index))}, int(s.number("0" + seq))}
}

func (s *script) number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		s.Fatal(err)
	}
	return n
}

func (s *script) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		s.Fatal(err)
	}
	return d
}
