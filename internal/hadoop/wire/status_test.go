package wire

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func TestAStatusIsReadAsTheGeneratedCodeReadsIt(t *testing.T) {
	types, err := resource.NewTypes(resource.Type{Name: "yarn.io/gpu"})
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		small, large := func() int32 { return rapid.Int32().Draw(t, "n") }, func() int64 { return rapid.Int64().Draw(t, "n") }
		whole, _ := proto.Marshal(Codec{Types: types}.EncodeStatus(protocol.ContainerStatus{
			ID:   id.Container{Attempt: id.Attempt{App: id.App{Cluster: large(), Seq: small()}, Seq: small()}, Seq: large()},
			Size: resource.Vector{large(), int64(small()), large()}, Ended: small() > 0, Exit: exit.Status(small()),
			Diagnostics: rapid.String().Draw(t, "text"), Used: protocol.Consumption{PeakMemoryBytes: large(), CPU: time.Duration(large())},
		}))
		whole = append(whole, 0x45, 1, 2, 3, 4) // a field that we do not know
		for size := range len(whole) + 1 {
			for _, c := range []Codec{{}, {Types: types}} {
				var m yarnpb.ContainerStatus
				err := proto.Unmarshal(whole[:size], &m)
				if got := c.readStatuses([][]byte{whole[:size]}); (err == nil) != (len(got) == 1) || err == nil && got[0] != c.DecodeStatus(&m) {
					t.Fatalf("%x gave %+v, and not %+v (%v)", whole[:size], got, c.DecodeStatus(&m), err)
				}
			}
		}
	})
}

func FuzzStatus(f *testing.F) {
	f.Add(Codec{}.writeStatus(protocol.ContainerStatus{ID: id.Container{Seq: 1}, Size: resource.Of(1024, 1), Used: protocol.Consumption{CPU: time.Second}}))
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, s := range (Codec{}).readStatuses([][]byte{message}) {
			if again := (Codec{}).readStatuses([][]byte{Codec{}.writeStatus(s)}); len(again) != 1 || again[0] != s {
				t.Errorf("%+v came back as %+v", s, again)
			}
		}
	})
}
