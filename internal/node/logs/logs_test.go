package logs

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestWaitingReadsAreWoken(t *testing.T) {
	s, n := newStore(t, nil)
	c := nth(1)
	during := func(offset int64, event func()) Answer {
		t.Helper()
		answers := make(chan Answer)
		go func() {
			answer, err := s.Read(t.Context(), Query{Container: c, Cursors: []protocol.LogCursor{{Name: "stdout", Offset: offset}}, Wait: time.Hour})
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
		s.watcher.wake(c)
	})
	grown := during(1, func() { write(t, s.path(c, "stdout"), "ab") })
	ended := during(2, func() {
		n.Store(c, true)
		s.watcher.wake(c)
	})
	if string(started.Chunks[0].Data) != "a" || string(grown.Chunks[0].Data) != "b" || grown.Complete || !ended.Complete {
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
	s, _ := newStore(t, nil)
	write(t, s.path(nth(0), "stdout"), strings.Repeat("x", MaxReadBytes))
	write(t, s.path(nth(0), "stderr"), "heard")
	answer, err := s.Read(t.Context(), Query{Container: nth(0), Cursors: []protocol.LogCursor{{Name: "stdout"}, {Name: "stderr"}, {Name: "absent"}}})
	if nodetest.Must(t, err); answer.Complete || len(answer.Chunks[0].Data) > MaxReadBytes/3 || string(answer.Chunks[1].Data) != "heard" {
		t.Errorf("complete: %v, with %d bytes and %q", answer.Complete, len(answer.Chunks[0].Data), answer.Chunks[1].Data)
	}

	for i := range int64(maxContainersPerPage + 1) {
		nodetest.Must(t, os.MkdirAll(s.path(nth(i), ""), 0o700))
	}
	first, _ := s.List(testApp, id.Container{})
	rest, _ := s.List(testApp, nth(maxContainersPerPage-1))
	if len(first.Containers) != maxContainersPerPage || !first.More || rest.More || len(rest.Containers) != 1 || rest.Containers[0].Container != nth(maxContainersPerPage) {
		t.Errorf("pages of %d and %v", len(first.Containers), rest)
	}
}

func TestNothingOutsideTheFolderIsRead(t *testing.T) {
	s, _ := newStore(t, nil)
	c, other := nth(0), nth(2)
	secret := s.path(other, "stdout")
	write(t, secret, "secret")
	write(t, s.path(c, "sub/page.html"), "<script>")
	nodetest.Must(t, errors.Join(
		os.Symlink(secret, s.path(c, "absolute")), os.Symlink("../"+other.String(), s.path(c, "up")),
		os.Symlink("sub", s.path(c, "inner")), os.Symlink("sub/page.html", s.path(c, "alias")),
		syscall.Mkfifo(s.path(c, "stderr"), 0o600), os.Symlink(other.String(), s.path(nth(4), "")),
	))
	get := func(c id.Container, name string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		s.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/node/containerlogs/"+c.String()+"/ada"+name, nil))
		return w
	}
	for _, name := range []string{"absolute", "up/stdout", "../" + other.String() + "/stdout", secret, "stderr", "sub", "inner/page.html", "alias"} {
		if answer, err := s.Read(t.Context(), Query{Container: c, Cursors: []protocol.LogCursor{{Name: name}}}); !errors.Is(err, protocol.ErrInvalid) {
			t.Errorf("reading %s: %v, %v", name, answer.Chunks, err)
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

func TestAnotherUsersFileIsNeitherReadNorCut(t *testing.T) {
	nodetest.NeedRoot(t)
	s, n := newStore(t, nil)
	c, secret := n.begin(t, s, Container{ID: nth(0)}), s.path(nth(2), "stdout")
	write(t, secret, strings.Repeat("s", 3*minCapBytes))
	nodetest.Must(t, errors.Join(os.Chown(secret, 7002, 7002), os.Chown(s.path(c, ""), 7001, 7001), os.Link(secret, s.path(c, "stolen"))))
	n.end(s, c)
	if got := nodetest.Read(t, secret); strings.Count(got, "s") != 3*minCapBytes {
		t.Error("the other's file was cut")
	}
	nodetest.Must(t, os.Remove(secret)) // so that the link is all there is of it
	if _, err := s.Read(t.Context(), Query{Container: c, Cursors: []protocol.LogCursor{{Name: "stolen"}}}); !errors.Is(err, protocol.ErrInvalid) {
		t.Errorf("reading it: %v", err)
	}
	if logs := s.describe(c); len(logs.Files) != 0 || logs.LostFiles != 1 {
		t.Errorf("listed %+v", logs)
	}
}

func TestAsOrdinaryUser(t *testing.T) {
	nodetest.AsOrdinaryUser(t, "CapIsNotEscaped|CapThins|Retention|UploadsRoll")
}
