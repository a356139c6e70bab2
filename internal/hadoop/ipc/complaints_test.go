package ipc

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestComplaintsAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var text strings.Builder
		var c complaints
		log := slog.New(slog.NewTextHandler(&text, nil))
		for range complaintsPerMinute + 7 {
			c.warn(log, "malformed")
		}
		time.Sleep(time.Minute)
		c.warn(log, "malformed")
		if got := text.String(); strings.Count(got, "\n") != complaintsPerMinute+1 || !strings.HasSuffix(got, "earlierLeftOut=7\n") {
			t.Errorf("the log is:\n%s", got)
		}
	})
}
