package submit

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const (
	// stallTime is how long a job may stand still before we say why it waits.
	stallTime = 5 * time.Second
	// reasonInterval spaces out such remarks.
	reasonInterval = 30 * time.Second
)

// display tells the user of a job: with a bar on a terminal, and otherwise in
// the lines of Hadoop's client, which tools parse. It is safe for concurrent use.
type display struct {
	out     io.Writer
	columns func() int // nil unless out is a terminal
	jobID   shuffle.JobID

	mu         sync.Mutex
	reduces    int
	progress   job.Progress
	barShown   bool
	began      time.Time
	moved      time.Time
	reason     string
	saidReason time.Time
}

func newDisplay(out io.Writer) *display {
	d := &display{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.columns = func() int {
			if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return d
}

// say writes one of two wordings of a message. If out is gone, there is nowhere left to say so.
func (d *display) say(forPeople, level, logger, forTools string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.columns == nil && forTools != "":
		fmt.Fprintf(d.out, "%s %s %s: %s\n", time.Now().Format("2006-01-02 15:04:05,000"), level, logger, text.Block(forTools))
	case d.columns != nil && forPeople != "":
		if d.barShown {
			fmt.Fprint(d.out, eraseLine)
			defer d.drawBar()
		}
		fmt.Fprintln(d.out, text.Block(forPeople))
	}
}

func (d *display) info(forPeople, forTools string) {
	d.say(forPeople, "INFO", "mapreduce.Job", forTools)
}
func (d *display) remark(message string) { d.info("bobbin: "+message, message) }
func (d *display) warn(message string)   { d.say("bobbin: "+message, "WARN", "mapreduce.Job", message) }

const eraseLine = "\r\x1b[K"

// drawBar needs the lock. The line must not wrap, or it could not be erased.
func (d *display) drawBar() {
	const textColumns, maxCells = 36, 30
	columns := d.columns()
	cells := min(max(columns-textColumns, 0)/2, maxCells)
	bar := func(name string, percent int) string {
		full := min(max(percent, 0), 100) * cells / 100
		return fmt.Sprintf("%s [%s%s] %3d%%  ", name, strings.Repeat("#", full), strings.Repeat(" ", cells-full), percent)
	}
	line := bar("map", d.progress.MapPercent)
	if d.reduces > 0 {
		line += bar("reduce", d.progress.ReducePercent)
	}
	line += time.Since(d.began).Round(time.Second).String()
	fmt.Fprint(d.out, eraseLine, line[:min(len(line), columns-1)])
	d.barShown = true
}

func (d *display) clearBar() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.barShown {
		fmt.Fprint(d.out, eraseLine)
		d.barShown = false
	}
}

func (d *display) submitted(app client.AppID, maps, reduces int, uber bool) {
	parsed, _ := id.ParseApp(string(app)) // it is the client's own spelling
	d.jobID, d.reduces, d.began, d.moved = shuffle.NewJobID(parsed), reduces, time.Now(), time.Now()
	d.say("", "INFO", "mapreduce.JobSubmitter", fmt.Sprintf("number of splits:%d", maps))
	d.say(fmt.Sprintf("bobbin: submitted %s", app), "INFO", "impl.YarnClientImpl", fmt.Sprintf("Submitted application %s", app))
	d.info("", fmt.Sprintf("Running job: %v", d.jobID))
	d.info("", fmt.Sprintf("Job %v running in uber mode : %t", d.jobID, uber))
	d.progressed(job.Progress{})
}

func (d *display) progressed(p job.Progress) {
	d.info("", fmt.Sprintf(" map %d%% reduce %d%%", p.MapPercent, p.ReducePercent))
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.progress, d.moved = p, time.Now(); d.columns != nil {
		d.drawBar()
	}
}

// stillGoing takes the manager's reason why the job waits, if it does.
func (d *display) stillGoing(reason string) {
	d.mu.Lock()
	news := reason != "" && reason != d.reason && time.Since(d.moved) >= stallTime && time.Since(d.saidReason) >= reasonInterval
	if news {
		d.reason, d.saidReason = reason, time.Now()
	}
	if d.barShown {
		d.drawBar()
	}
	d.mu.Unlock()
	if news {
		d.remark(reason)
	}
}

// setback shows a failed attempt. Those that were killed are only counted, as in Hadoop.
func (d *display) setback(s job.Setback) {
	if s.Failed {
		d.info(fmt.Sprintf("bobbin: %s failed on %s: %s", s.Attempt, s.Node, s.Reason),
			fmt.Sprintf("Task Id : %s, Status : FAILED\nError: %s", s.Attempt, s.Reason))
	}
}

func (d *display) ended(outcome client.Outcome, result *job.Result) {
	d.clearBar()
	if outcome == client.Succeeded {
		d.info("", fmt.Sprintf("Job %v completed successfully", d.jobID))
	} else {
		d.info("", fmt.Sprintf("Job %v failed with state %s", d.jobID, outcome))
	}
	if result != nil {
		d.info(result.Counters.String(), result.Counters.String())
	}
	if outcome == client.Succeeded {
		d.info(fmt.Sprintf("bobbin: %v succeeded in %v", d.jobID, time.Since(d.began).Round(10*time.Millisecond)), "")
	}
}

func (d *display) outputAt(location string) {
	d.say("bobbin: its output is in "+location, "INFO", "streaming.StreamJob", "Output directory: "+location)
}
