package launch

import (
	"os"
	"slices"
	"strings"
	"testing"

	client "github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestOnlyWordsNeedNoShell(t *testing.T) {
	bin := t.TempDir()
	nodetest.Must(t, os.WriteFile(bin+"/tool", nil, 0o755))
	t.Setenv("PATH", "/nowhere:"+bin+":.:/bin")
	t.Setenv("TZ", "the node's")
	self, err := os.Executable()
	nodetest.Must(t, err)
	for _, test := range []struct {
		args []string
		env  map[string]string
		want []string
	}{
		{args: []string{"tool", "{{HOME}}"}, want: []string{bin + "/tool", "tool", "{{HOME}}"}},
		{args: []string{"tool", "\x01"}},
		{args: []string{"tool", "it's $a", ""}, env: map[string]string{"TZ": "mine"}, want: []string{bin + "/tool", "tool", "it's $a", ""}},
		{args: []string{client.NodeBobbin, "version"}, want: []string{self, self, "version"}},
		{args: []string{"true"}}, // the working folder comes first
		{args: []string{bin + "/tool"}},
		{args: []string{"tool"}, env: map[string]string{"PATH": bin}},
		{args: []string{"tool"}, env: map[string]string{"BASH_ENV": "prelude"}},
	} {
		launch, err := client.Build[client.FileFields](test.args, test.env, nil)
		nodetest.Must(t, err)
		spec, _, err := prepare(t, "ada", launch)
		nodetest.Must(t, err)
		if !slices.Equal(spec.Direct, test.want) {
			t.Errorf("%q with %v: got %q, want %q", test.args, test.env, spec.Direct, test.want)
		}
		zones := slices.DeleteFunc(spec.Env, func(entry string) bool { return !strings.HasPrefix(entry, "TZ=") })
		if mine := test.env["TZ"]; mine != "" && !slices.Equal(zones, []string{"TZ=" + mine}) {
			t.Errorf("a program would see %q", zones)
		}
	}
}
