package submit

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
)

func TestTheBarMakesWayForMessages(t *testing.T) {
	for columns, bar := range map[int]string{
		56: `map \[#####     \]  50%  reduce \[#         \]  10%  \d+s`,
		12: `map \[\]  50%`,
	} {
		var out strings.Builder
		d := &display{out: &out, columns: func() int { return columns }}
		d.submitted("application_1_0001", 2, 1, false)
		out.Reset()
		d.progressed(job.Progress{MapPercent: 50, ReducePercent: 10})
		d.setback(job.Setback{Attempt: "a1", Node: "n:1", Reason: "preempted"})
		d.setback(job.Setback{Attempt: "a2", Node: "n:1", Failed: true, Reason: "bad \x1b[2J"})
		d.ended(client.Failed, nil)
		want := "^<" + bar + "<bobbin: a2 failed on n:1: bad [^\x1b]*\n<" + bar + "<$"
		if got := strings.ReplaceAll(out.String(), eraseLine, "<"); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("in %d columns: %q", columns, got)
		}
	}
}
