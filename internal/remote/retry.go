package remote

import (
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// CallTimeout bounds one try of a call, a parked one's wait included.
const CallTimeout = time.Minute

// Insist is the policy for a call that the server answers with "not yet".
var Insist = conf.Retry{Interval: PollInterval, MaxWait: Forever}

// Answered reports whether a call's error is the server's last word, or else
// one that trying again could not mend. A nil error is an answer too.
func Answered(err error) bool {
	_, refused := errors.AsType[*protocol.Refusal](err)
	passing := errors.Is(err, protocol.ErrNotReady) || errors.Is(err, protocol.ErrStandby)
	return err == nil || refused && !passing || errors.Is(err, ipc.ErrFault) || errors.Is(err, ipc.ErrClosed)
}

// Backoff spaces out the tries of one call. Pauses start short, since a restart
// is often over in a moment, and double up to the policy's interval.
type Backoff struct {
	Policy conf.Retry
	began  time.Time
	pause  time.Duration
}

// Wait pauses after a failed try. It reports false if the policy's time is up
// or ctx has ended.
func (b *Backoff) Wait(ctx context.Context) bool {
	const firstPause = 10 * time.Millisecond
	if b.began.IsZero() {
		b.began = time.Now()
	}
	left := b.Policy.MaxWait - time.Since(b.began)
	if left <= 0 {
		return false
	}
	b.pause = min(max(2*b.pause, firstPause), b.Policy.Interval)
	return Sleep(ctx, min(b.pause, left))
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Try makes one try of a call.
func Try[Req, Resp any](ctx context.Context, c *ipc.Client, method ipc.Method[Req, Resp], req *Req) (*Resp, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	return method.Call(ctx, c, req)
}
