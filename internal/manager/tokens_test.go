package manager

import (
	"context"
	"crypto/rand"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
)

func TestARepeatedCallMakesNoSecondToken(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	request := &bobbinpb.CreateTokenRequest{User: new("ada"), LifetimeMs: new(time.Hour.Milliseconds()), Password: []byte(rand.Text())}
	first := call(s, rpc.CreateToken, s.as("ops"), request)
	s.must(s.start())
	again := call(s, rpc.CreateToken, s.as("ops"), request)
	if all := call(s, rpc.ListTokens, s.as("ops"), &bobbinpb.TokenChoice{}).GetTokens(); len(all) != 1 || !proto.Equal(first, again) {
		t.Errorf("the tokens are %v", all)
	}
	request.Password = []byte("guessable")
	if _, err := rpc.CreateToken.Call(t.Context(), s.as("ops"), request); err == nil {
		t.Error("a short password was taken")
	}
}

func TestAGatewaysHostIsLookedUpSeldomButMayMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, moved := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
		at, lookUps := old, 0
		hosts := hostSet{names: []string{"hue"}, lookUp: func(context.Context, string, string) ([]netip.Addr, error) {
			lookUps++
			return []netip.Addr{at}, nil
		}}
		step := func(after time.Duration, from netip.Addr, want bool, wantLookUps int) {
			t.Helper()
			time.Sleep(after)
			if got := hosts.has(t.Context(), from); got != want || lookUps != wantLookUps {
				t.Errorf("%v: got %t after %d look-ups, want %t after %d", from, got, lookUps, want, wantLookUps)
			}
		}
		step(0, old, true, 1)
		step(0, moved, false, 1)
		step(10*time.Second, old, true, 1)
		at = moved
		step(0, moved, true, 2)
		at = old
		step(time.Minute, moved, false, 3)
	})
}
