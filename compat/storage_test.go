//go:build compat

package compat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/storage"
	"github.com/bobbin-cluster/bobbin/internal/storage/storagetest"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

// meddle forwards to a server whatever intercept does not answer, and returns its own address.
func meddle(t *testing.T, server string, intercept func(w http.ResponseWriter, r *http.Request, forward http.Handler)) string {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server, "http://")})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, forward) }))
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

// A NameNode gives no third block until it has heard of the first.
func TestAWriteToHDFSOutlastsLateBlockReports(t *testing.T) {
	h := startDFS(t, "hdfs://"+freeAddress(), []string{"/r1"}, map[string]string{
		"dfs.namenode.http-address": freeAddress(), "dfs.blockreport.incremental.intervalMsec": "1000",
	})
	dir, text := h.path(t, "/data", "dfs.blocksize", "4k"), strings.Repeat("to be or not to be\n", 1000)
	putText(t, dir.Join("words"), text)
	wantFolder(t, dir, map[string]string{"words": text})
}

func TestStorageOnHDFS(t *testing.T) {
	racks := map[string]string{"127.0.0.2": "/r1", "127.0.0.3": "/r1", "127.0.0.4": "/r2"}
	h := startHDFS(t, "/r1", "/r1", "/r2")
	storagetest.Run(t, h.path(t, "/suite", "dfs.blocksize", "4m", "dfs.replication", "2"))

	t.Run("blocks", func(t *testing.T) {
		const name = "a b+c;d%20#?é"
		dir := storagetest.Folder{T: t, Dir: h.path(t, "blocks", "dfs.blocksize", "64k", "dfs.replication", "2")}
		dir.Write(name, storagetest.Noise(150<<10))
		locate := func(settings ...string) (blocks []storage.Block) {
			blocks, err := h.path(t, "/", settings...).FS.Blocks(t.Context(), dir.Stat(name))
			must(t, err)
			if len(blocks) != 3 && settings[1] != "127.0.0.1:1" || len(blocks) > 0 && blocks[2].SizeBytes != 22<<10 {
				t.Fatalf("got %+v", blocks)
			}
			return blocks
		}
		const key = "dfs.namenode.http-address"
		older := meddle(t, h.properties[key], func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "GETFILEBLOCKLOCATIONS", "UNKNOWN", 1)
			forward.ServeHTTP(w, r)
		})
		for _, block := range slices.Concat(locate(key, h.properties[key]), locate(key, older)) {
			if len(block.Hosts) != 2 || !slices.Equal(block.Racks, []string{racks[block.Hosts[0]], racks[block.Hosts[1]]}) {
				t.Errorf("got %+v", block)
			}
		}
		if blocks := locate(key, "127.0.0.1:1"); blocks != nil {
			t.Errorf("without WebHDFS, got %+v", blocks)
		}
	})

	t.Run("with Hadoop's client", func(t *testing.T) {
		dir := storagetest.Folder{T: t, Dir: h.path(t, "/java", "dfs.replication", "3", "dfs.blocksize", "1m")}
		data := storagetest.Noise(3<<20 + 1)
		dir.Write("ours", data)
		got := run(t, 0, java(t, h.conf, "org.apache.hadoop.fs.FsShell", "-stat", "%r %o %a %Y", "/java/ours")).stdout
		wantText(t, got, fmt.Sprint("3 1048576 644 ", dir.Stat("ours").Modified.UnixMilli()))
		run(t, 0, java(t, h.conf, "org.apache.hadoop.fs.FsShell", "-cp", "/java/ours", "/java/theirs"))
		if !bytes.Equal(dir.Read("theirs", 0), data) {
			t.Error("Hadoop's copy differs")
		}
	})

	t.Run("erasure coding", func(t *testing.T) {
		dir := h.path(t, "/coded")
		must(t, dir.FS.MkdirAll(t.Context(), dir.Path))
		web := "http://" + h.properties["dfs.namenode.http-address"] + "/webhdfs/v1"
		for _, call := range []string{"/?op=ENABLEECPOLICY", "/coded?op=SETECPOLICY"} {
			request, err := http.NewRequest(http.MethodPut, web+call+"&ecpolicy=XOR-2-1-1024k&user.name="+username(t), nil)
			must(t, err)
			response, err := http.DefaultClient.Do(request)
			must(t, err)
			response.Body.Close()
		}
		run(t, 0, java(t, h.conf, "org.apache.hadoop.fs.FsShell", "-put", "doc.go", "/coded/theirs"))
		_, err := dir.FS.Open(t.Context(), "/coded/theirs", 0)
		wantError(t, err, h.url+"/coded/theirs", "erasure-coded", "hdfs dfs -cp")
		_, err = dir.FS.Create(t.Context(), "/coded/ours")
		wantError(t, err, "erasure-coded", "-replicate")
		if _, err := dir.FS.Stat(t.Context(), "/coded/ours"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a refused file is left: %v", err)
		}
	})

	t.Run("errors", func(t *testing.T) {
		p, err := h.mounts(t, "stranger").Resolve(t.Context(), "/theirs")
		must(t, err)
		wantError(t, p.FS.MkdirAll(t.Context(), p.Path), p.String(), "permission denied for the user stranger")
		p = h.path(t, "hdfs://"+freeAddress()+"/a")
		_, err = p.FS.Stat(t.Context(), p.Path)
		wantError(t, err, p.String(), "connection refused", "check that HDFS is up")
	})

	t.Run("localization", func(t *testing.T) { testLocalization(t, h.store) })
	t.Run("localization as the user", func(t *testing.T) { testLocalizationAsUser(t, h) })

	t.Run("a DataNode dies", func(t *testing.T) {
		dir := storagetest.Folder{T: t, Dir: h.path(t, "/death", "dfs.replication", "3", "dfs.blocksize", "1m")}
		data := storagetest.Noise(8 << 20)
		dir.Write("before", data)
		w, err := dir.Dir.FS.Create(t.Context(), "/death/during")
		must(t, err)
		_, err = w.Write(data[:1<<19])
		must(t, err)
		h.order(t, "stop", h.hosts[0])
		_, _ = w.Write(data[1<<19:]) // Close repeats any error
		wantError(t, w.Close(), h.url+"/death/during", "a DataNode failed")
		if _, err := dir.Dir.FS.Stat(t.Context(), "/death/during"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a part of the file is left: %v", err)
		}
		if !bytes.Equal(dir.Read("before", 0), data) {
			t.Error("what the other DataNodes hold differs")
		}
	})
}

func TestStorageFollowsTheActiveNameNode(t *testing.T) {
	h := startNameservice(t, "/r1")
	connect := func(settings ...string) storagetest.Folder {
		return storagetest.Folder{T: t, Dir: h.path(t, "/ha", settings...)}
	}
	use := func(dir storagetest.Folder, name string) {
		t.Helper()
		dir.Write(name, []byte(name))
		blocks, err := dir.Dir.FS.Blocks(t.Context(), dir.Stat(name))
		if got := dir.Read(name, 0); string(got) != name || len(blocks) != 1 || err != nil {
			t.Errorf("%s: got %q in %+v, %v", name, got, blocks, err)
		}
	}
	_, err := connect("dfs.client.failover.max.attempts", "1").Dir.FS.Stat(t.Context(), "/")
	wantError(t, err, "hdfs://pair/", "no active NameNode")

	h.order(t, "activate", "nn2")
	old := connect()
	use(old, "the first is on standby")

	w, err := old.Dir.FS.Create(t.Context(), "/ha/across")
	must(t, err)
	_, err = io.WriteString(w, "begun under one, ")
	must(t, err)
	h.order(t, "activate", "nn1")
	_, err = io.WriteString(w, "ended under the other")
	must(t, errors.Join(err, w.Close()))
	wantText(t, string(old.Read("across", 0)), "begun under one, ended under the other")

	h.order(t, "stop", "nn1")
	h.order(t, "activate", "nn2")
	use(old, "the active one went down")
	use(connect(), "the first is down")
}

func TestStorageOnS3(t *testing.T) {
	s := startS3(t)
	endpoint := s.properties["fs.s3a.endpoint"]
	wantNoUploads := func(t *testing.T) {
		t.Helper()
		left, err := s3Client(t, s).ListMultipartUploads(t.Context(), s3Bucket, "", "", "", "", 100)
		if err != nil || len(left.Uploads) > 0 {
			t.Errorf("uploads are left: %+v, %v", left.Uploads, err)
		}
	}
	storagetest.Run(t, s.path(t, s.url+"/suite"))
	wantNoUploads(t)

	t.Run("memory", func(t *testing.T) {
		p, piece := s.path(t, s.url+"/large"), storagetest.Noise(1<<20)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w, err := p.FS.Create(t.Context(), p.Path)
		must(t, err)
		for range 128 {
			_, err := w.Write(piece)
			must(t, err)
		}
		must(t, w.Close())
		runtime.ReadMemStats(&after)
		if allocatedMB := (after.TotalAlloc - before.TotalAlloc) >> 20; allocatedMB > 32 {
			t.Errorf("an upload of 128 MB allocated %d MB", allocatedMB)
		} else {
			t.Logf("an upload of 128 MB allocated %d MB", allocatedMB)
		}
	})

	t.Run("a part is refused", func(t *testing.T) {
		p := s.path(t, s.url+"/refused", "fs.s3a.endpoint", "http://"+meddle(t, endpoint, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.URL.Query().Get("partNumber") == "2" {
				r.Header.Del("Authorization")
			}
			forward.ServeHTTP(w, r)
		}))
		w, err := p.FS.Create(t.Context(), p.Path)
		must(t, err)
		_, _ = w.Write(storagetest.Noise(17 << 20)) // Close repeats any error
		wantError(t, w.Close(), p.String())
		if _, err := p.FS.Stat(t.Context(), p.Path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the object is there: %v", err)
		}
		wantNoUploads(t)
	})

	t.Run("connections break", func(t *testing.T) {
		data, direct := storagetest.Noise(1<<20), storagetest.Folder{T: t, Dir: s.path(t, s.url+"/broken")}
		direct.Write("a", data)
		flaky := s.path(t, s.url+"/broken", "fs.s3a.endpoint", "http://"+meddle(t, endpoint, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			forward.ServeHTTP(&breakingWriter{ResponseWriter: w, leftBytes: 100 << 10}, r)
		}))
		if !bytes.Equal(storagetest.Folder{T: t, Dir: flaky}.Read("a", 5), data[5:]) {
			t.Error("it differs")
		}
		r, err := flaky.FS.Open(t.Context(), "/broken/a", 0)
		must(t, err)
		defer r.Close()
		direct.Write("a", data[1:])
		_, err = io.ReadAll(r)
		wantError(t, err, "replaced while it was being read")
	})

	t.Run("errors", func(t *testing.T) {
		for want, p := range map[string]storage.Path{
			"check the access key":  s.path(t, s.url+"/a", "fs.s3a.bucket.data.secret.key", "wrong-secret-key"),
			"no such bucket":        s.path(t, "s3a://absent/a"),
			"check fs.s3a.endpoint": s.path(t, s.url+"/a", "fs.s3a.endpoint", "http://"+freeAddress(), "fs.s3a.retry.limit", "0"),
		} {
			_, statErr := p.FS.Stat(t.Context(), p.Path)
			_, openErr := p.FS.Open(t.Context(), p.Path, 0)
			_, createErr := p.FS.Create(t.Context(), p.Path)
			for _, err := range []error{statErr, openErr, createErr} {
				if wantError(t, err, p.String(), want); strings.Contains(err.Error(), "-key") {
					t.Errorf("a key is shown: %v", err)
				}
			}
		}
		p := s.path(t, s.url+"/a", "fs.s3a.encryption.algorithm", "SSE-KMS")
		_, err := p.FS.Create(t.Context(), p.Path)
		wantError(t, err, "default encryption")
	})

	t.Run("localization", func(t *testing.T) { testLocalization(t, s) })
}

// breakingWriter hangs up in the middle of an answer.
type breakingWriter struct {
	http.ResponseWriter
	leftBytes int
}

func (w *breakingWriter) Write(p []byte) (int, error) {
	if w.leftBytes -= len(p); w.leftBytes < 0 {
		panic(http.ErrAbortHandler)
	}
	return w.ResponseWriter.Write(p)
}
