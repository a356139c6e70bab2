package setup

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantKeys(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	r := must(conf.Load(dir)).Reader()
	for key, value := range want {
		if got := r.String(key, ""); got != value {
			t.Errorf("%s is %q, want %q", key, got, value)
		}
	}
}

func TestAMachineJoinsByTheLine(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	founded := must(Init(Options{ConfDir: first, DataDir: "/data", Managers: []string{"a", "b", "c"}, DefaultFS: "hdfs://nn:8020"}))
	word := founded.Invitation.Text()
	folded := "bobbin init --join " + word[:40] + "\r\n" + word[40:] + "\n"
	joined := must(Init(Options{ConfDir: second, DataDir: "/disk", Host: "b", Join: must(ParseInvitation(folded))}))

	if again := must(Init(Options{ConfDir: first})); again.Invitation.Text() != word || joined.Invitation.Text() != word {
		t.Error("the line is not the same on every machine, every time")
	}
	wantKeys(t, second, map[string]string{
		access.EnabledKey: "true", defaultFSKey: "hdfs://nn:8020", rm + "hostname.rm3": "c", rm + "ha.id": "rm2",
		nm + "hostname": "b", nm + "local-dirs": "/disk/node/local",
	})
	for name, want := range map[string]os.FileMode{access.SecretFile: 0o600, filepath.Dir(access.SecretFile): 0o700} {
		if got := must(os.Stat(filepath.Join(second, name))).Mode().Perm(); got != want {
			t.Errorf("%s has the mode %v, want %v", name, got, want)
		}
	}
	for cut := range len(word) - 1 {
		if _, err := ParseInvitation(word[:cut]); err == nil {
			t.Fatalf("the first %d bytes pass for the whole", cut)
		}
	}
}

func TestTheUmaskShutsNobodyOut(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.Mkdir("kept", 0o755))
	must(0, conf.WriteFile("kept/"+yarnSite, nil))
	defer syscall.Umask(syscall.Umask(0o077))
	must(Init(Options{ConfDir: "new", Managers: []string{"127.0.0.1"}}))
	must(Init(Options{ConfDir: "kept"}))
	for name, want := range map[string]os.FileMode{"new": 0o755, "new/" + access.CAFile: 0o644, "kept/" + yarnSite: 0o644} {
		if got := must(os.Stat(name)).Mode().Perm(); got != want {
			t.Errorf("%s has the mode %v, want %v", name, got, want)
		}
	}
}

func TestALoopbackManagerKeepsEverythingOnLoopback(t *testing.T) {
	dir := t.TempDir()
	must(Init(Options{ConfDir: dir, Managers: []string{"127.0.0.1"}}))
	wantKeys(t, dir, map[string]string{nm + "hostname": "127.0.0.1", nm + "bind-host": "", rm + "bind-host": ""})
}

func TestAConfigurationIsSecuredAsItStands(t *testing.T) {
	const theirs = "<configuration>\r\n<!-- ours -->\r\n<property><name>yarn.resourcemanager.hostname</name><value>rm</value></property>\r\n"
	dir := t.TempDir()
	path := filepath.Join(dir, yarnSite)
	must(0, os.WriteFile(path, []byte(theirs+"</configuration>\r\n"), 0o644))
	must(Init(Options{ConfDir: dir}))
	if text := string(must(os.ReadFile(path))); !strings.HasPrefix(text, theirs) || strings.Count(text, "\n") != strings.Count(text, "\r\n") {
		t.Errorf("the file is now %q", text)
	}
	wantKeys(t, dir, map[string]string{access.EnabledKey: "true", rm + "hostname": "rm"})
}

func TestInitRefuses(t *testing.T) {
	founded, clients := t.TempDir(), t.TempDir()
	must(Init(Options{ConfDir: founded, Host: "a"}))
	other := must(Init(Options{ConfDir: clients, Host: "a"})).Invitation
	must(0, os.Remove(filepath.Join(clients, access.SecretFile)))
	for want, options := range map[string]Options{
		"give 1, 3 or 5":            {ConfDir: t.TempDir(), Managers: []string{"a", "b"}},
		"with no port":              {ConfDir: t.TempDir(), Managers: []string{"a:8032"}},
		"leave out the other flags": {ConfDir: founded, Managers: []string{"b"}},
		"another cluster's secret":  {ConfDir: founded, Join: &other},
		"a client's copy":           {ConfDir: clients},
	} {
		if _, err := Init(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzInvitation(f *testing.F) {
	f.Add(Invitation{keys: []conf.Property{{Key: defaultFSKey, Value: "hdfs://a b"}}}.Text())
	f.Fuzz(func(t *testing.T, text string) {
		if i, err := ParseInvitation(text); err == nil && must(ParseInvitation(i.Text())).Text() != i.Text() {
			t.Errorf("%q does not survive being written again", text)
		}
	})
}
