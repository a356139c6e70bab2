package access

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// secured returns the settings of a new cluster's folder.
func secured(t *testing.T) Settings {
	config, err := conf.Load(t.TempDir())
	must(t, err)
	config.Set(EnabledKey, "true")
	s := ReadSettings(config.Reader())
	must(t, s.WriteSecret(NewSecret()))
	return s
}

func open(t *testing.T, s Settings) *Gate {
	g, err := Open(s, nil, quiet)
	must(t, err)
	return g
}

// tap records what passes over a socket.
type tap struct {
	net.Conn
	sent *bytes.Buffer
}

func (c tap) Write(p []byte) (int, error) {
	c.sent.Write(p)
	return c.Conn.Write(p)
}

func TestOnlyMembersReachASecuredTrackerPort(t *testing.T) {
	t.Setenv(TokenVariable, "")
	settings := secured(t)
	gate := open(t, settings)
	server := ipc.NewServer(ipc.ServerOptions{Guard: gate.Members()})
	defer server.Close()
	rpc.Judge.Handle(server, func(context.Context, ipc.Caller, *bobbinpb.JudgeRequest) (*bobbinpb.JudgeResponse, error) {
		return &bobbinpb.JudgeResponse{}, nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go server.Serve(gate.Listen(l)) //nolint:errcheck // the calls would fail

	clientOnly := settings
	clientOnly.secretFile += ".absent"
	client, err := LoadCredentials(clientOnly, false)
	must(t, err)
	impostor := open(t, secured(t))
	impostor.dialing.RootCAs = gate.dialing.RootCAs

	for name, tt := range map[string]struct {
		secure func(context.Context, net.Conn) (net.Conn, error)
		want   string // in the refusal
	}{
		"another daemon":                {open(t, settings).Secure, "none"},
		"the same account, without TLS": {Credentials{}.Secure, "for the daemons of a secured cluster"},
		"a client, over TLS":            {client.Secure, "for the daemons of a secured cluster"},
		"a daemon of another cluster":   {open(t, secured(t)).Secure, "not of this cluster"},
		"one that overlooks that":       {impostor.Secure, ""},
	} {
		var sent bytes.Buffer
		c := ipc.NewClient(l.Addr().String(), ipc.ClientOptions{User: "ada", Secure: func(ctx context.Context, socket net.Conn) (net.Conn, error) {
			return tt.secure(ctx, tap{socket, &sent})
		}})
		_, err := rpc.Judge.Call(t.Context(), c, &bobbinpb.JudgeRequest{User: new("in the clear")})
		c.Close()
		switch {
		case tt.want == "none" && (err != nil || strings.Contains(sent.String(), "in the clear")):
			t.Errorf("%s: %v, having sent %q", name, err, &sent)
		case tt.want != "none" && (err == nil || !strings.Contains(err.Error(), tt.want)):
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
}

func TestASecretIsReadHoweverItWasSaved(t *testing.T) {
	s := secured(t)
	want, err := s.ReadSecret()
	must(t, err)
	must(t, os.WriteFile(s.secretFile, fmt.Appendf(nil, "\ufeff %X \r\n", want[:]), 0o600))
	if got, err := s.ReadSecret(); got != want || err != nil {
		t.Errorf("with a mark, capitals and CRLF: %v", err)
	}
	if shown := fmt.Sprintf("%v %s", want, want); shown != "(hidden) (hidden)" {
		t.Errorf("it prints as %s", shown)
	}
	must(t, os.Chmod(s.secretFile, 0o644))
	if _, err := s.ReadSecret(); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("open to all: %v", err)
	}
}

func TestADelegateRemembersOnlyAYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			m      memory[string, string]
			answer error
			asked  int
		)
		step := func(after time.Duration, wantAsked int, want error) {
			t.Helper()
			time.Sleep(after)
			_, err := m.recall(t.Context(), "key", func(context.Context) (string, error) { asked++; return "yes", answer })
			if !errors.Is(err, want) || asked != wantAsked {
				t.Errorf("got %v after %d questions, want %v after %d", err, asked, want, wantAsked)
			}
		}
		step(0, 1, nil)
		step(freshFor-time.Second, 1, nil)
		answer = io.EOF // the manager is away
		step(time.Minute, 2, nil)
		step(staleFor, 3, protocol.ErrNotReady)
		answer = nil
		step(0, 4, nil)
		time.Sleep(freshFor)
		hungUp, hangUp := context.WithCancel(t.Context())
		hangUp()
		if _, err := m.recall(hungUp, "key", func(ctx context.Context) (string, error) { return "", ctx.Err() }); err == nil {
			t.Error("a caller that hung up had the old answer renewed")
		}
		answer = protocol.Refuse(protocol.ErrBadToken, "revoked")
		step(0, 5, protocol.ErrBadToken)
		answer = io.EOF
		step(0, 6, protocol.ErrNotReady)
	})
}

func TestRefusalsCannotPushChangesOutOfTheAuditLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "audit.log")
		a, err := openAudit(path, quiet)
		must(t, err)
		defer a.close()
		for range 1000 {
			a.record(entry{User: "eve\n{\"user\":\"ada\"}", Action: "connect"}, deny("no"))
		}
		a.record(entry{User: "ada", Action: "refreshQueues"}, nil)
		text, err := os.ReadFile(path)
		must(t, err)
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		if last := lines[len(lines)-1]; len(lines) != refusalsPerSecond+1 || !strings.Contains(last, `"action":"refreshQueues","refusalsOmitted":980`) {
			t.Errorf("%d lines, the last being %s", len(lines), last)
		}

		a.file.limitBytes = 1
		for range 2 * auditOldFiles {
			a.record(entry{Action: "submitApplication"}, nil)
		}
		if files, _ := filepath.Glob(path + "*"); len(files) != auditOldFiles+1 {
			t.Errorf("the files are %v", files)
		}
	})
}

func TestATargetShowsNoBytes(t *testing.T) {
	if got := targetOf(&bobbinpb.JudgeRequest{Token: []byte("secret"), User: new("ada"), Member: new(true)}); got != "user=ada member=true" {
		t.Errorf("got %q", got)
	}
}

func TestAGateThatCannotKeepItsWordDoesNotOpen(t *testing.T) {
	if g, err := Open(Settings{auditFile: t.TempDir()}, nil, quiet); g != nil || !strings.Contains(fmt.Sprint(err), AuditKey) {
		t.Errorf("got a gate (%t) and %v, want %q", g != nil, err, AuditKey)
	}
}

func TestRootLeavesTheAuditLogToItsFoldersOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	const manager = 61234
	path := filepath.Join(t.TempDir(), "audit.log")
	must(t, os.Chown(filepath.Dir(path), manager, manager))
	must(t, open(t, Settings{auditFile: path}).Close())
	info, err := os.Stat(path)
	must(t, err)
	if got := info.Sys().(*syscall.Stat_t).Uid; got != manager || info.Mode().Perm() != 0o600 {
		t.Errorf("it is %d's, with the mode %v", got, info.Mode())
	}
}

func TestASecretIsNotPutBesideAnotherClustersCertificate(t *testing.T) {
	s := secured(t)
	own, err := s.ReadSecret()
	must(t, errors.Join(err, os.Remove(s.secretFile)))
	if err := s.WriteSecret(NewSecret()); !strings.Contains(fmt.Sprint(err), "another cluster's") {
		t.Errorf("got %v", err)
	}
	must(t, s.WriteSecret(own))
	if got, err := s.ReadSecret(); got != own {
		t.Errorf("the refused secret was kept (%v)", err)
	}
}

func TestATokenIsFoundAmongSeveralFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	var own, others token.Credentials
	want := token.NewUser(token.User{ID: 1, Name: "ada"}, []byte("hers"))
	own.Set("manager", want)
	must(t, errors.Join(os.WriteFile("own", own.Bytes(), 0o600), os.WriteFile("others", others.Bytes(), 0o600)))
	t.Setenv(TokenVariable, "own, others,")
	if c, err := LoadCredentials(Settings{}, false); !bytes.Equal(c.Token.GetPassword(), want.GetPassword()) {
		t.Errorf("it was not found (%v)", err)
	}
}

func TestAPeerThatHasHungUpIsKeptOutButNotAudited(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	theirs, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	ours, err := l.Accept()
	must(t, errors.Join(err, theirs.Close()))
	defer ours.Close()
	if err := open(t, Settings{}).AdmitMember(ours); err == nil || refused(err) {
		t.Errorf("got %v", err)
	}
}
