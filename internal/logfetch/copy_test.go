package logfetch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/nodeweb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// A real node, which compat/ reads from, cannot be made to fail on cue.
func TestACopyOutlastsAServersErrorForAWhile(t *testing.T) {
	for _, c := range []struct {
		status   int
		failures int64
		maxWait  time.Duration
		want     string
	}{
		{http.StatusInternalServerError, 1, time.Minute, "hello"},
		{http.StatusServiceUnavailable, 2, time.Minute, "hello"},
		{http.StatusServiceUnavailable, 1 << 30, time.Millisecond, "answers 503"},
		{http.StatusForbidden, 1, time.Minute, "answers 403"},
	} {
		var reads atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case !strings.HasSuffix(r.URL.Path, "/stdout"):
				fmt.Fprint(w, "<container><state>DONE</state></container>")
			case reads.Add(1) <= c.failures:
				w.WriteHeader(c.status)
			default:
				fmt.Fprint(w, "LogLength:5\nLogContents:\nhello")
			}
		}))
		var got strings.Builder
		job := ForeignCopy{
			Cluster: &remote.Cluster{NodeRetry: conf.Retry{Interval: time.Millisecond, MaxWait: c.maxWait}},
			Web:     nodeweb.Node{Address: server.Listener.Addr().String()},
			Files:   map[string]io.Writer{"stdout": &got},
			GiveUp:  func(error) bool { return false },
		}
		if err := job.Run(t.Context()); err != nil {
			got.WriteString(err.Error())
		}
		server.Close()
		if !strings.Contains(got.String(), c.want) {
			t.Errorf("after %d answers of %d got %q, want %q", c.failures, c.status, &got, c.want)
		}
	}
}
