package health

import (
	"cmp"
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	diskPrefix   = "yarn.nodemanager.disk-health-checker."
	percentKey   = diskPrefix + "max-disk-utilization-per-disk-percentage"
	freeKey      = diskPrefix + "min-free-space-per-disk-mb"
	scriptPrefix = "yarn.nodemanager.health-checker."

	// ampleMB is so much room that a disk is not full at the default percentage.
	// A tenth of a large disk is far more than most jobs need.
	ampleMB = 2 << 10
	maxMB   = math.MaxInt64 >> 20
)

// Settings say what is checked, and how often.
type Settings struct {
	DiskInterval time.Duration // 0 leaves folders unchecked
	DiskTimeout  time.Duration
	// A folder is taken out of use once it breaks Full, and put back once it keeps Recovered.
	Full, Recovered Limits
	MinUsable       float64 // the share of the local folders, and of the log folders, that a healthy node has

	Scripts      []Script
	ScriptsFirst bool // the node takes no work until each has run
}

// Limits say when a disk is full. The zero value never finds one so.
type Limits struct {
	MinFreePercent float64
	AmpleMB        int64 // with so much free, the percentage does not matter; 0 for no such amount
	MinFreeMB      int64
}

// Script is an operator's check of the machine.
type Script struct {
	Name              string
	Command           []string
	Interval, Timeout time.Duration
}

// ReadSettings reads Hadoop's keys.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
		DiskInterval: r.Interval(diskPrefix+"interval-ms", 5*time.Second),
		DiskTimeout:  r.Interval("bobbin.nodemanager.disk-health-checker.timeout-ms", time.Minute),
		MinUsable:    r.Float(diskPrefix+"min-healthy-disks", 0.25, 0, 1),
		Scripts:      readScripts(r),
		ScriptsFirst: r.Bool(scriptPrefix+"run-before-startup", false),
	}
	if !r.Bool(diskPrefix+"enable", true) {
		s.DiskInterval = 0
	}
	high := r.Float(percentKey, 90, 0, 100)
	low := min(r.Float(diskPrefix+"disk-utilization-watermark-low-per-disk-percentage", high, 0, 100), high)
	if r.Bool(diskPrefix+"disk-utilization-threshold.enabled", true) {
		s.Full.MinFreePercent, s.Recovered.MinFreePercent = 100-high, 100-low
	}
	if !r.Has(percentKey) {
		s.Full.AmpleMB, s.Recovered.AmpleMB = ampleMB, ampleMB
	}
	least := r.Int(freeKey, 0, 0, maxMB)
	enough := max(r.Int(diskPrefix+"min-free-space-per-disk-watermark-high-mb", least, 0, maxMB), least)
	if r.Bool(diskPrefix+"disk-free-space-threshold.enabled", true) {
		s.Full.MinFreeMB, s.Recovered.MinFreeMB = least, enough
	}
	return s
}

func readScripts(r *conf.Reader) (scripts []Script) {
	interval, timeout := r.Millis(scriptPrefix+"interval-ms", 10*time.Minute), r.Interval(scriptPrefix+"timeout-ms", 20*time.Minute)
	for _, name := range r.Strings(scriptPrefix+"scripts", "script") {
		own := scriptPrefix + name + "."
		s := Script{
			Name:     name,
			Command:  append([]string{r.String(own+"path", "")}, r.Strings(own+"opts")...),
			Interval: cmp.Or(r.Millis(own+"interval-ms", 0), interval),
			Timeout:  cmp.Or(r.Millis(own+"timeout-ms", 0), timeout),
		}
		switch {
		case s.Command[0] == "" && r.Has(scriptPrefix+"scripts") && name != "script":
			r.Warn(scriptPrefix+"scripts", "%s is never run, since %spath is not set", name, own)
		case s.Command[0] == "":
		case s.Interval <= 0 || s.Timeout <= 0:
			r.Fail(own+"path", "the script's interval-ms and timeout-ms must be above 0")
		default:
			scripts = append(scripts, s)
		}
	}
	return scripts
}
