package instance

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

func TestALargeLaunchTravelsWhole(t *testing.T) {
	sent := core.Launch{Program: spec.Program{Command: strings.Repeat("é", partBytes)}, Values: spec.Values{"A": "b"}}
	command, err := Container(sent)
	for name, value := range command.Env {
		t.Setenv(name, value)
	}
	received, err2 := receive()
	if diff := cmp.Diff(sent, received); errors.Join(err, err2) != nil || diff != "" || len(command.Env) != 3 {
		t.Error(err, err2, len(command.Env), diff)
	}
}

func TestVariablesReferToEachOtherAndToTheNodes(t *testing.T) {
	got := expandAll(
		map[string]string{"HOME2": "${WORK_DIR}/lib", "PATH": "$HOME2/bin:$PATH", "CLASSPATH": "a:$CLASSPATH", "SECRET": "$$PATH$unknown`id`"},
		spec.Values{"WORK_DIR": "/w$PATH"},
		func(name string) (string, bool) { return map[string]string{"PATH": "/bin"}[name], name == "PATH" })
	want := map[string]string{"HOME2": "/w$PATH/lib", "PATH": "/w$PATH/lib/bin:/bin", "CLASSPATH": "a:", "SECRET": "$PATH$unknown`id`"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestATakenPortIsFoundOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	l := core.Launch{Program: spec.Program{Ports: []string{"p"}}, Values: spec.Values{"THIS_HOST": host, "THIS_PORT.p": port}}
	if err := checkPorts(l); !errors.Is(err, ErrPortTaken) {
		t.Errorf("got %v", err)
	}
}
