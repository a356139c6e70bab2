package logs

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var app = id.App{Cluster: 1, Seq: 1}

func nth(n int64) id.Container { return id.NewContainer(id.Attempt{App: app, Seq: 1}, 0, n) }

// node knows the containers that are stored in it, and whether each has ended.
type node struct{ sync.Map }

func (n *node) Status(c id.Container) (protocol.ContainerStatus, error) {
	if ended, ok := n.Load(c); ok {
		return protocol.ContainerStatus{Ended: ended.(bool)}, nil
	}
	return protocol.ContainerStatus{}, protocol.ErrUnknownContainer
}

func (*node) Pace(id.Container, int64, int64) {}

func newStore(t *testing.T) (*Store, *node) {
	n := &node{}
	s := NewStore([]string{t.TempDir(), t.TempDir()}, n)
	t.Cleanup(s.Close)
	return s, n
}

func (s *Store) path(c id.Container, name string) string {
	return filepath.Join(s.dirs[c.Seq%2], app.String(), c.String(), name)
}

func write(t *testing.T, path, text string) {
	nodetest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	nodetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestWaitingReadsAreWoken(t *testing.T) {
	s, n := newStore(t)
	c := nth(1)
	during := func(offset int64, event func()) Answer {
		t.Helper()
		answers := make(chan Answer)
		go func() {
			answer, err := s.Read(t.Context(), Query{Container: c, Cursors: []Cursor{{Name: "stdout", Offset: offset}}, Wait: time.Hour})
			if err != nil {
				t.Error(err)
			}
			answers <- answer
		}()
		nodetest.Eventually(t, "the read waits", func() bool {
			s.watcher.mu.Lock()
			defer s.watcher.mu.Unlock()
			return s.watcher.subjects[c] != nil
		})
		event()
		return <-answers
	}
	started := during(0, func() {
		n.Store(c, false)
		write(t, s.path(c, "stdout"), "a")
		s.Changed(c)
	})
	grown := during(1, func() { write(t, s.path(c, "stdout"), "ab") })
	ended := during(2, func() {
		n.Store(c, true)
		s.Changed(c)
	})
	if string(started.Chunks[0]) != "a" || string(grown.Chunks[0]) != "b" || grown.Complete || !ended.Complete {
		t.Errorf("got %+v, %+v and %+v", started, grown, ended)
	}
	if len(s.watcher.subjects)+len(s.watcher.watches) > 0 {
		t.Error("a watch was left")
	}
	if _, err := s.Read(t.Context(), Query{Container: nth(2), Wait: time.Millisecond}); !errors.Is(err, protocol.ErrUnknownContainer) {
		t.Errorf("an unknown container: %v", err)
	}
}

func TestAnswersAreBounded(t *testing.T) {
	s, _ := newStore(t)
	write(t, s.path(nth(0), "stdout"), strings.Repeat("x", MaxReadBytes))
	write(t, s.path(nth(0), "stderr"), "heard")
	answer, err := s.Read(t.Context(), Query{Container: nth(0), Cursors: []Cursor{{Name: "stdout"}, {Name: "stderr"}, {Name: "absent"}}})
	if nodetest.Must(t, err); answer.Complete || len(answer.Chunks[0]) > MaxReadBytes/3 || string(answer.Chunks[1]) != "heard" {
		t.Errorf("complete: %v, with %d bytes and %q", answer.Complete, len(answer.Chunks[0]), answer.Chunks[1])
	}

	for i := range int64(maxContainersPerPage + 1) {
		nodetest.Must(t, os.MkdirAll(s.path(nth(i), ""), 0o700))
	}
	first, more := s.List(app, id.Container{})
	rest, evenMore := s.List(app, first[len(first)-1].Container)
	if len(first) != maxContainersPerPage || !more || evenMore || len(rest) != 1 || rest[0].Container != nth(maxContainersPerPage) {
		t.Errorf("pages of %d and %v", len(first), rest)
	}
}

func TestNothingOutsideTheFolderIsRead(t *testing.T) {
	s, _ := newStore(t)
	c, other := nth(0), nth(2)
	secret := s.path(other, "stdout")
	write(t, secret, "secret")
	write(t, s.path(c, "sub/page.html"), "<script>")
	nodetest.Must(t, errors.Join(
		os.Symlink(secret, s.path(c, "absolute")), os.Symlink("../"+other.String(), s.path(c, "up")),
		syscall.Mkfifo(s.path(c, "stderr"), 0o600), os.Symlink(other.String(), s.path(nth(4), "")),
	))
	get := func(c id.Container, name string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		s.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/node/containerlogs/"+c.String()+"/ada"+name, nil))
		return w
	}
	for _, name := range []string{"absolute", "up/stdout", "../" + other.String() + "/stdout", secret, "stderr", "sub"} {
		if answer, err := s.Read(t.Context(), Query{Container: c, Cursors: []Cursor{{Name: name}}}); !errors.Is(err, protocol.ErrInvalid) {
			t.Errorf("reading %s: %q, %v", name, answer.Chunks, err)
		}
		if w := get(c, "/"+strings.NewReplacer("/", "%2F", ".", "%2E").Replace(name)); w.Code != http.StatusNotFound {
			t.Errorf("getting %s: %d %s", name, w.Code, w.Body)
		}
	}
	if w := get(nth(4), "/stdout"); w.Code != http.StatusNotFound {
		t.Errorf("through a folder that is a link: %s", w.Body)
	}
	if _, text := s.LastErrors(c, 100); text != "" {
		t.Errorf("its last errors are %q", text)
	}
	if index := get(c, "").Body.String(); strings.Count(index, "\n") != 1 || !strings.HasSuffix(index, "/ada/sub/page.html\n") {
		t.Errorf("its index is %q", index)
	}
	if w := get(c, "/sub/page.html?start=-3"); w.Body.String() != "pt>" || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		t.Errorf("got %q with %v", w.Body, w.Header())
	}
}
