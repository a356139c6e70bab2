package launch

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// script returns what Hadoop's node would run for a launch.
func script(l protocol.Launch) string {
	expand := strings.NewReplacer("{{", "$", "}}", "", "<LOG_DIR>", "/logs", "<CPS>", ":", "<ADD_OPENS>", "").Replace
	var b strings.Builder
	for _, v := range l.Env {
		fmt.Fprintf(&b, "export %s=\"%s\"\n", v.Name, expand(v.Value))
	}
	fmt.Fprintf(&b, "exec /bin/bash -c \"%s\"\n", expand(strings.Join(l.Command, " ")))
	return b.String()
}

func TestArgumentsAndValuesSurviveBash(t *testing.T) {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{
			"'", `"`, `\`, "$", "$HOME", "`echo x`", "$(echo x)", "\n", "\\\n", "\r", "\t", " ", "{", "}", "{{HOME}}", "<", "<LOG_DIR>", "<CPS>",
			"<ADD_OPENS>", "*", "~", "!", "#", ";", "&", "{a,b}", "é", "\uFFFD", "\xff", "\xc3", "\x01", "\x7f", "-n", "a", "0", "=", "%s",
		}),
		rapid.Map(rapid.ByteMin(1), func(b byte) string { return string([]byte{b}) }),
	)
	text := rapid.Map(rapid.SliceOfN(piece, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		args, values := rapid.SliceOfN(text, 20, 20).Draw(t, "args"), rapid.SliceOfN(text, 3, 3).Draw(t, "values")
		l, err := Build[FileFields](
			append([]string{NodeBobbin, "-c", `printf '%s\0' "$A" "$B" "$C" "$@"`, "sh"}, args...),
			map[string]string{"A": values[0], "B": values[1], "C": values[2]}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if !utf8.ValidString(script(l)) {
			t.Fatalf("Java would mangle %q", script(l))
		}
		bash := exec.Command("/bin/bash")
		bash.Env = []string{"BOBBIN_BIN=/bin/sh", "HOME=/home", "LC_ALL=" + rapid.SampledFrom([]string{"C", "C.UTF-8"}).Draw(t, "locale")}
		bash.Stdin = strings.NewReader(script(l))
		out, err := bash.Output()
		if want := strings.Join(slices.Concat(values, args), "\x00") + "\x00"; err != nil || string(out) != want {
			t.Fatalf("got %q (%v), want %q, from:\n%s", out, err, want, script(l))
		}
	})
}

func TestACommandOnHadoopsNodeHasItsOwnLogFiles(t *testing.T) {
	for _, c := range []struct {
		args           []string
		stdout, stderr string
	}{
		{[]string{"/bin/sh", "-c", "echo out; echo err >&2"}, "out\n", "err\n"},
		{[]string{NodeBobbin, "version"}, "", "this is a NodeManager of Hadoop"},
	} {
		l, err := Build[FileFields](c.args, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		logs := t.TempDir()
		bash := exec.Command("/bin/bash")
		bash.Env, bash.Stdin = []string{"LOG_DIRS=" + logs + ",/another/disk"}, strings.NewReader(script(l))
		stray, _ := bash.CombinedOutput()
		stdout, _ := os.ReadFile(logs + "/stdout")
		stderr, _ := os.ReadFile(logs + "/stderr")
		if len(stray) > 0 || string(stdout) != c.stdout || !strings.Contains(string(stderr), c.stderr) {
			t.Errorf("%q wrote %q to stdout, %q to stderr and %q elsewhere", c.args, stdout, stderr, stray)
		}
	}
}

func TestWhatCannotBeLaunchedIsRefused(t *testing.T) {
	run := []string{"true"}
	file := FileFields{Name: "a", URL: "file:///a"}
	for want, c := range map[string]struct {
		args  []string
		env   map[string]string
		files []FileFields
	}{
		"is empty":              {},
		"argument 1 holds":      {args: []string{"echo", NodeBobbin}},
		"ship the rest":         {args: []string{"echo", strings.Repeat("x", 128<<10)}},
		`"A-B" cannot name`:     {args: run, env: map[string]string{"A-B": ""}},
		`"1A" cannot name`:      {args: run, env: map[string]string{"1A": ""}},
		"UID cannot be set":     {args: run, env: map[string]string{"UID": "1"}},
		"A holds a NUL":         {args: run, env: map[string]string{"A": "\x00"}},
		"ship its value":        {args: run, env: map[string]string{"A": strings.Repeat("x", 128<<10)}},
		"is not the URL":        {args: run, files: []FileFields{{Name: "a", URL: "a"}}},
		"use a relative path":   {args: run, files: []FileFields{{Name: "../a", URL: "file:///a"}}},
		`both be named "a" in `: {args: run, files: []FileFields{file, file}},
	} {
		if _, err := Build(c.args, c.env, c.files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestSize(t *testing.T) {
	types, _ := resource.NewTypes(resource.Type{Name: "gpu"})
	v, err := Size{MemoryMB: 256, Other: map[string]int64{"gpu": 2}}.Vector(types)
	if want := (resource.Vector{256, 1, 2}); v != want || err != nil {
		t.Errorf("got %v, %v, want %v", v, err, want)
	}
	if s := SizeOf(v, types); s.MemoryMB != 256 || s.VCores != 1 || s.Other["gpu"] != 2 {
		t.Errorf("got back %+v", s)
	}
	for _, bad := range []Size{{}, {MemoryMB: 1, VCores: -1}, {MemoryMB: 1, Other: map[string]int64{"fpga": 1}}, {MemoryMB: 1, Other: map[string]int64{"gpu": -1}}} {
		if _, err := bad.Vector(types); err == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
}
