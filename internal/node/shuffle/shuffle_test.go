package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

var (
	ours, theirs = id.App{Cluster: 1, Seq: 1}, id.App{Cluster: 1, Seq: 2}
	secret       = []byte("ours")
)

// rig is a server on two local folders that knows two of ada's jobs.
type rig struct {
	*Server
	t        *testing.T
	address  string
	accepted atomic.Int32
	sendfile atomic.Int64 // bytes
	client   *shuffle.Client
}

func newRig(t *testing.T, settings Settings) *rig {
	settings.IdleTimeout, settings.IndexCacheBytes = time.Minute, 1<<20
	s, err := Open(settings, disk.Layout{Local: []string{t.TempDir(), t.TempDir()}}, filepath.Join(t.TempDir(), "secrets"), slog.New(slog.DiscardHandler))
	nodetest.Must(t, err)
	nodetest.Must(t, s.Admit(ours, "ada", shuffle.ServiceData(shuffle.NewJobID(ours), secret)))
	nodetest.Must(t, s.Admit(theirs, "ada", shuffle.ServiceData(shuffle.NewJobID(ours), []byte("theirs"))))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	r := &rig{Server: s, t: t, address: l.Addr().String(), client: shuffle.NewClient(shuffle.NewJobID(ours), secret)}
	go s.Serve(spyListener{l, r}) //nolint:errcheck // every request would fail
	t.Cleanup(s.Close)
	return r
}

type spyListener struct {
	net.Listener
	rig *rig
}

func (l spyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.rig.accepted.Add(1)
	return spyConn{conn.(*net.TCPConn), l.rig}, nil
}

type spyConn struct {
	*net.TCPConn
	rig *rig
}

// ReadFrom notes what comes in the form that package net gives to sendfile.
func (c spyConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if _, ok := limited.R.(*os.File); ok {
			c.rig.sendfile.Add(limited.N)
		}
	}
	return c.TCPConn.ReadFrom(r)
}

func (r *rig) path(app id.App, folder int, attempt string, name ...string) string {
	return filepath.Join(shuffle.OutputDir(r.layout.AppDirs("ada", app)[folder], attempt), filepath.Join(name...))
}

// leave writes a map's output in the first local folder.
func (r *rig) leave(app id.App, attempt string, partitions ...string) {
	var index []shuffle.Segment
	var data, indexFile bytes.Buffer
	for _, p := range partitions {
		index = append(index, shuffle.Segment{Offset: int64(data.Len()), RawBytes: int64(2 * len(p)), StoredBytes: int64(len(p))})
		data.WriteString(p)
	}
	nodetest.Must(r.t, errors.Join(
		shuffle.WriteIndex(&indexFile, index), os.MkdirAll(r.path(app, 0, attempt), 0o700),
		os.WriteFile(r.path(app, 0, attempt, shuffle.DataFile), data.Bytes(), 0o600),
		os.WriteFile(r.path(app, 0, attempt, shuffle.IndexFile), indexFile.Bytes(), 0o600),
	))
}

func (r *rig) fetch(reduce int, maps ...string) (parts []string, _ error) {
	for out, err := range r.client.Fetch(r.t.Context(), r.address, reduce, maps) {
		if err != nil {
			return parts, err
		}
		part, err := io.ReadAll(out)
		if err != nil || out.RawBytes != int64(2*len(part)) {
			return parts, fmt.Errorf("%d bytes under %+v: %w", len(part), out.Header, err)
		}
		parts = append(parts, string(part))
	}
	return parts, nil
}

// get sends a signed request, after change has had its way with it.
func (r *rig) get(query string, change func(*http.Request)) (status int, closes bool) {
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, "http://"+r.address+"/mapOutput?"+query, nil)
	nodetest.Must(r.t, err)
	shuffle.SetVersion(req.Header)
	req.Header.Set(shuffle.URLHash, shuffle.Sign(secret, req.URL.Port()+req.URL.RequestURI()))
	if change != nil {
		change(req)
	}
	resp, err := new(http.Transport).RoundTrip(req)
	nodetest.Must(r.t, err)
	defer resp.Body.Close()
	if !shuffle.HasVersion(resp.Header) {
		r.t.Errorf("the answer to %s names no version", query)
	}
	return resp.StatusCode, resp.Close
}

func TestManyMapsComeOverOneConnection(t *testing.T) {
	r := newRig(t, Settings{})
	var maps, want []string
	for i := range 150 {
		maps, want = append(maps, "m"+strconv.Itoa(i)), append(want, strings.Repeat(strconv.Itoa(i), i))
		if i == 70 {
			want[i] = strings.Repeat("0123456", strideBytes/6)
		}
		r.leave(ours, maps[i], "before", want[i], "after")
	}
	nodetest.Must(t, os.MkdirAll(r.path(ours, 1, "m3"), 0o700))
	nodetest.Must(t, os.Rename(r.path(ours, 0, "m3", shuffle.DataFile), r.path(ours, 1, "m3", shuffle.DataFile)))
	if got, err := r.fetch(1, maps...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d partitions, not as they were left: %v", len(got), err)
	}
	if r.accepted.Load() != 1 || r.sendfile.Load() < strideBytes {
		t.Errorf("it took %d connections, and %d bytes went by sendfile", r.accepted.Load(), r.sendfile.Load())
	}
}

func TestStatuses(t *testing.T) {
	r := newRig(t, Settings{})
	r.leave(ours, "m", "a", "b")
	r.leave(theirs, "m", "a", "b")
	r.leave(ours, "short", "abc")
	r.leave(ours, "damaged", "abc")
	nodetest.Must(t, os.Truncate(r.path(ours, 0, "short", shuffle.DataFile), 2))
	nodetest.Must(t, os.Truncate(r.path(ours, 0, "damaged", shuffle.IndexFile), 30))
	const job, good = "job=job_1_0001&", "job=job_1_0001&reduce=1&map=m"
	for i, c := range []struct {
		query  string
		change func(*http.Request)
		want   int
	}{
		{good, nil, 200},
		{good + ",m&map=m&dag=1", nil, 200},
		{good, func(r *http.Request) { r.Method = http.MethodPost }, 405},
		{good, func(r *http.Request) { r.Header.Set("Version", "1.0.1") }, 400},
		{job + "reduce=1", nil, 400},
		{good + "&reduce=0", nil, 400},
		{job + "map=m&reduce=x", nil, 400},
		{job + "map=m&reduce=-1", nil, 400},
		{job + "reduce=0&map=..", nil, 400},
		{job + "reduce=0&map=..%2F..%2Fapplication_1_0002%2Foutput%2Fm", nil, 400},
		{good, func(r *http.Request) { r.Header.Del(shuffle.URLHash) }, 401},
		{good, func(r *http.Request) { r.URL.RawQuery += ",m" }, 401},
		{"job=job_1_0002&reduce=1&map=m", nil, 401},
		{"job=job_1_0003&reduce=1&map=m", func(r *http.Request) {
			r.Header.Set(shuffle.URLHash, shuffle.Sign(nil, r.URL.Port()+r.URL.RequestURI()))
		}, 401},
		{good + ",missing", nil, 500},
		{job + "map=m&reduce=2", nil, 500},
		{job + "map=short&reduce=0", nil, 500},
		{job + "map=damaged&reduce=0", nil, 500},
	} {
		if status, closes := r.get(c.query, c.change); status != c.want || !closes {
			t.Errorf("case %d, %s: got %d, want %d; it closes: %v", i, c.query, status, c.want, closes)
		}
	}
	if _, closes := r.get(good+"&keepAlive=true", nil); closes {
		t.Error("keepAlive=true was not heeded")
	}
	r = newRig(t, Settings{KeepAlive: true})
	r.leave(ours, "m", "a", "b")
	if _, closes := r.get(good, nil); closes {
		t.Error("the setting for keep-alive was not heeded")
	}
}

func TestNoLinkIsFollowed(t *testing.T) {
	for _, linked := range []string{shuffle.DataFile, shuffle.IndexFile, ".", "..", "../.."} {
		r := newRig(t, Settings{})
		r.leave(ours, "m", "ours  ")
		r.leave(theirs, "m", "theirs")
		link := r.path(ours, 0, "m", linked)
		target, err := filepath.Rel(filepath.Dir(link), r.path(theirs, 0, "m", linked))
		nodetest.Must(t, errors.Join(err, os.RemoveAll(link), os.Symlink(target, link)))
		if got, err := r.fetch(0, "m"); err == nil || !strings.Contains(err.Error(), "symbolic link") {
			t.Errorf("through a link at %s: %q, %v", linked, got, err)
		}
	}
}

func TestOnlyTheUsersOwnFilesAreServed(t *testing.T) {
	nodetest.NeedRoot(t)
	r := newRig(t, Settings{})
	nodetest.Must(t, os.Chmod(filepath.Dir(r.layout.Local[0]), 0o755))
	for app, uid := range map[id.App]int{ours: 7001, theirs: 7002} {
		nodetest.Must(t, r.layout.MakeApp("ada", app, nil))
		r.leave(app, "m", app.String())
		nodetest.Must(t, filepath.WalkDir(r.layout.AppDirs("ada", app)[0], func(path string, _ os.DirEntry, _ error) error { return os.Chown(path, uid, uid) }))
	}
	if got, err := r.fetch(0, "m"); err != nil || got[0] != ours.String() {
		t.Fatalf("got %q, %v", got, err)
	}
	link, target := r.path(ours, 0, "m", shuffle.DataFile), r.path(theirs, 0, "m", shuffle.DataFile)
	nodetest.Must(t, errors.Join(os.Remove(link), os.Chmod(target, 0o644), os.Link(target, link)))
	if got, err := r.fetch(0, "m"); err == nil || !strings.Contains(err.Error(), "of the job's user") {
		t.Errorf("through a hard link: %q, %v", got, err)
	}
}

func TestANamedPipeHoldsNothingUp(t *testing.T) {
	r := newRig(t, Settings{})
	nodetest.Must(t, os.MkdirAll(r.path(ours, 0, "m"), 0o700))
	nodetest.Must(t, syscall.Mkfifo(r.path(ours, 0, "m", shuffle.IndexFile), 0o600))
	if _, err := r.fetch(0, "m"); err == nil || !strings.Contains(err.Error(), "not a plain file") {
		t.Error(err)
	}
}

func TestConnectionsBeyondTheCapAreToldToComeBack(t *testing.T) {
	r := newRig(t, Settings{MaxConnections: 1})
	r.leave(ours, "m", "a")
	first, err := net.Dial("tcp", r.address)
	nodetest.Must(t, err)
	_, err = r.fetch(0, "m")
	if busy, ok := errors.AsType[*shuffle.BusyError](err); !ok || busy.RetryAfter != time.Second {
		t.Errorf("got %v", err)
	}
	first.Close()
	nodetest.Eventually(t, "both connections are gone", func() bool { return r.connections.Load() == 0 })
	_, err = r.fetch(0, "m")
	nodetest.Must(t, err)
}

func TestSecretFiles(t *testing.T) {
	r := newRig(t, Settings{})
	file := filepath.Join(r.dir, theirs.String())
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a secret's file is %v, %v", info, err)
	}
	for text, wantErr := range map[string]bool{`{"format":1,"secr`: false, `{"format":1}`: false, `{"format":2,"secret":[]}`: true} {
		nodetest.Must(t, os.WriteFile(file, []byte(text), 0o600))
		next, err := Open(r.settings, r.layout, r.dir, r.log)
		if users := next.Users(); (err != nil) != wantErr || len(users) != 1 || users[ours] != "ada" || nodetest.Read(t, file) != text {
			t.Errorf("beside %s: %v, %v", text, users, err)
		}
	}
	for _, bad := range [][]byte{nil, shuffle.ServiceData(shuffle.JobID{}, nil), shuffle.ServiceData(shuffle.JobID{}, make([]byte, maxSecretBytes+1))} {
		if r.Admit(ours, "ada", bad) == nil {
			t.Errorf("%d bytes passed for service data", len(bad))
		}
	}
}

func TestIndexCacheKeepsWhatWasUsedLast(t *testing.T) {
	index := make([]shuffle.Segment, 100)
	c := newIndexCache(2 * indexEntry{indexKey{attempt: "a"}, index}.bytes())
	loaded := ""
	for name := range strings.SplitSeq("abacab", "") {
		_, err := c.get(indexKey{ours, name}, func() ([]shuffle.Segment, error) {
			loaded += name
			return index, nil
		})
		nodetest.Must(t, err)
	}
	if loaded != "abcb" || c.usedBytes != c.limitBytes {
		t.Errorf("loaded %s, and holds %d bytes of %d", loaded, c.usedBytes, c.limitBytes)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("job=job_1_0001&reduce=1&map=a,b&map=c&keepAlive=TRUE")
	f.Add("job=j&reduce=0&map=%2e%2e,a%2fb")
	f.Fuzz(func(t *testing.T, query string) {
		r, err := parseRequest(query)
		if err != nil {
			return
		}
		if len(r.maps) == 0 || r.reduce < 0 {
			t.Errorf("got %+v", r)
		}
		for _, name := range r.maps {
			if dir := shuffle.OutputDir("/app", name); filepath.Dir(dir) != "/app/output" {
				t.Errorf("%q leads to %s", name, dir)
			}
		}
	})
}
