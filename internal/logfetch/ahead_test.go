package logfetch

import (
	"io/fs"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestFilesShareRoundTripsAndKeepTheirOwnAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const trips, roundTrip, missing = 3, time.Second, "20"
		expected := make([]place, trips*filesAhead-1)
		for i := range expected {
			expected[i].Name = strconv.Itoa(i)
		}
		var calls atomic.Int64
		read := batched(expected, func(p place) (protocol.LogChunk, error) {
			calls.Add(1)
			if time.Sleep(roundTrip); p.Name == missing {
				return protocol.LogChunk{}, fs.ErrNotExist
			}
			return protocol.LogChunk{Offset: p.Offset, Data: []byte(p.Name)}, nil
		})
		began := time.Now()
		for _, p := range expected {
			if chunk, err := read(p); (err != nil) != (p.Name == missing) || err == nil && string(chunk.Data) != p.Name {
				t.Errorf("%s gave %q, %v", p.Name, chunk.Data, err)
			}
		}
		if took := time.Since(began); took != trips*roundTrip || calls.Load() != int64(len(expected)) {
			t.Errorf("%d calls took %v", calls.Load(), took)
		}
		further := expected[0]
		further.Offset = 7
		if chunk, err := read(further); chunk.Offset != 7 || err != nil {
			t.Errorf("the rest of a file came from %d: %v", chunk.Offset, err)
		}
	})
}
