package nodeweb

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// These tests are of the arithmetic and the errors. compat/ reads from a real node.

func serve(t *testing.T, handler http.HandlerFunc) Node {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Node{Address: server.Listener.Addr().String()}
}

func TestReadFindsItsPlaceInAFileThatGrows(t *testing.T) {
	var whole []byte
	for i := range 100_000 {
		whole = fmt.Appendf(whole, "LogLength:%d\nLogContents:\n", i)
	}
	for _, growthBytes := range []int{1000, 4096, 4097, 100_000, len(whole)} {
		sizeBytes := 0
		node := serve(t, func(w http.ResponseWriter, r *http.Request) {
			sizeBytes = min(sizeBytes+growthBytes, len(whole))
			tail, _ := strconv.Atoi(r.FormValue("size"))
			fmt.Fprintf(w, "Container: c on n\nLogLength:%d\nLogContents:\n%sEnd of LogType:stdout.\n", sizeBytes, whole[max(sizeBytes+tail, 0):sizeBytes])
		})
		var got []byte
		for len(got) < 300_000 {
			chunk, err := node.Read(t.Context(), id.Container{}, protocol.LogCursor{Name: "stdout", Offset: int64(len(got))})
			if err != nil || len(chunk.Data) == 0 {
				t.Fatalf("at %d: got nothing, and %v", len(got), err)
			}
			got = append(got, chunk.Data...)
		}
		if !bytes.HasPrefix(whole, got) {
			t.Errorf("a file that grows by %d bytes was misread", growthBytes)
		}
	}
}

func TestReadSaysWhatWentWrong(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		ErrAbsent.Error(): func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/log-server", http.StatusTemporaryRedirect)
		},
		"is not authorized": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "is not authorized", http.StatusInternalServerError)
		},
		"not begin as a log": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("<p>\n", 100)) },
		"unexpected EOF":     func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "LogLength:10\nLogContents:\nshort") },
	} {
		if _, err := serve(t, handler).Read(t.Context(), id.Container{}, protocol.LogCursor{Name: "stdout"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAForgottenContainerHasEnded(t *testing.T) {
	node := serve(t, http.NotFound)
	if ended, err := node.Ended(t.Context(), id.Container{}); !ended || err != nil {
		t.Errorf("got %v and %v", ended, err)
	}
	if _, err := node.Files(t.Context(), id.Container{}); !errors.Is(err, ErrAbsent) {
		t.Errorf("got %v", err)
	}
}
