package topology

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// load writes text to the file that key names.
func load(t *testing.T, key, text string, more map[string]string) (*Resolver, *conf.Config, string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "racks"), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	c, err := conf.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	c.Set(key, "racks")
	for key, value := range more {
		c.Set(key, value)
	}
	return Load(c.Reader()), c, filepath.Join(dir, "racks")
}

func TestTable(t *testing.T) {
	r, c, _ := load(t, keyTable, "\ufeff# racks\r\nWorker1\t/a/ # old\r\n\r\n127.0.0.1 b\r\n127.0.0.1:7 /c\r\nalone\r\n",
		map[string]string{keyMapping: "org.apache.hadoop.net.TableMapping"})
	for node, want := range map[id.Node]string{
		{Host: "worker1", Port: 1}: "/a", {Host: "127.0.0.1", Port: 1}: "/b", {Host: "localhost", Port: 7}: "/c", {Host: "127.0.0.2"}: DefaultRack,
	} {
		if got := r.Rack(t.Context(), node); got != want {
			t.Errorf("%v is in %s, want %s", node, got, want)
		}
	}
	if w := c.Warnings(); len(w) != 1 || w[0].Line != 6 {
		t.Errorf("warnings: %v", w)
	}
}

func TestTableWithoutItsMappingIsFlagged(t *testing.T) {
	r, c, _ := load(t, keyTable, "127.0.0.1 /a", nil)
	if got := r.Rack(t.Context(), id.Node{Host: "127.0.0.1"}); got != DefaultRack || !strings.Contains(fmt.Sprint(c.Warnings()), "TableMapping") {
		t.Errorf("got %s, with %v", got, c.Warnings())
	}
}

func TestScriptIsAskedOnceForEachHost(t *testing.T) {
	const hosts = 20
	r, _, path := load(t, keyScript, "#!/bin/sh\necho \"$@\" >> \"$0.log\"\nfor ip; do echo /rack${ip##*.}; done", map[string]string{keyScriptArgs: "3"})
	var lookups sync.WaitGroup
	for i := range 3 * hosts {
		lookups.Go(func() {
			if got := r.Rack(t.Context(), id.Node{Host: fmt.Sprint("127.0.0.", i%hosts)}); got != fmt.Sprint("/rack", i%hosts) {
				t.Errorf("host %d is in %s", i%hosts, got)
			}
		})
	}
	lookups.Wait()
	for _, host := range []string{"--help", "a b", "$(x)", ""} {
		if got := r.Rack(t.Context(), id.Node{Host: host}); got != DefaultRack {
			t.Errorf("%q is in %s", host, got)
		}
	}
	log, _ := os.ReadFile(path + ".log")
	for line := range strings.Lines(string(log)) {
		if len(strings.Fields(line)) > 3 {
			t.Errorf("one run got %q", line)
		}
	}
	if len(strings.Fields(string(log))) != hosts {
		t.Errorf("the script got:\n%s", log)
	}
}

func TestFailedScriptIsLoggedAndTriedAgain(t *testing.T) {
	for want, failure := range map[string]string{
		"exit status 3: broken": "echo broken >&2; exit 3",
		"2 racks for 1 hosts":   "echo /a /b",
		"is not a rack":         "head -c 100000 /dev/zero",
		"did not end in":        "sleep 60",
	} {
		r, _, _ := load(t, keyScript, "#!/bin/sh\n[ -e \"$0.mended\" ] && exec echo /good\n"+failure, nil)
		var log bytes.Buffer
		r.Log = slog.New(slog.NewTextHandler(&log, nil))
		if strings.HasPrefix(failure, "sleep") {
			r.script.timeout = 20 * time.Millisecond
		}
		node := id.Node{Host: "127.0.0.1"}
		if got := r.Rack(t.Context(), node); got != DefaultRack || !strings.Contains(log.String(), want) {
			t.Errorf("got %s and the log %q, want %q", got, &log, want)
		}
		r.script.timeout = scriptTimeout
		if err := os.WriteFile(r.script.path+".mended", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := r.Rack(t.Context(), node); got != "/good" {
			t.Errorf("once mended: %s", got)
		}
	}
}
