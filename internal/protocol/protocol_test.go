package protocol

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestClipKeepsBothEndsAndWholeCharacters(t *testing.T) {
	text := "cause" + strings.Repeat("é€", 100) + "last words"
	for limit := 40; limit <= len(text); limit++ {
		got := Clip(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || !strings.HasPrefix(got, "cause") || !strings.HasSuffix(got, "last words") {
			t.Fatalf("Clip(%d) = %q", limit, got)
		}
	}
	if Clip(text, len(text)) != text {
		t.Error("a text within its bound was changed")
	}
}

func TestResponseIDsWrapToZero(t *testing.T) {
	if NextResponseID(0) != 1 || NextResponseID(math.MaxInt32) != 0 {
		t.Errorf("0 and MaxInt32 are followed by %d and %d", NextResponseID(0), NextResponseID(math.MaxInt32))
	}
}

func TestNames(t *testing.T) {
	if state, err := ParseAppState(" new_saving"); state != AppNewSaving || err != nil {
		t.Errorf("got %v, %v", state, err)
	}
	if _, err := ParseNodeState(""); err == nil || !strings.Contains(err.Error(), "use one of NEW, RUNNING") {
		t.Errorf("got %v", err)
	}
	if got := fmt.Sprint(AttemptKilled, Ended, NodeShutdown, AppState(0)); got != "KILLED ENDED SHUTDOWN UNKNOWN(0)" {
		t.Errorf("got %s", got)
	}
}

func TestARefusalIsItsCause(t *testing.T) {
	err := fmt.Errorf("wrapped: %w", Refuse(ErrDenied, "not %s", "you"))
	if !errors.Is(err, ErrDenied) || errors.Is(err, ErrInvalid) || err.Error() != "wrapped: not you" {
		t.Errorf("got %v", err)
	}
}
