package wire

import (
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The keys under which a status carries what its container has used. Hadoop
// looks its own attributes up by name, and passes the others on unread.
const (
	peakMemoryKey = "bobbin.peak-memory-bytes"
	cpuKey        = "bobbin.cpu-micros"
)

func encodeConsumption(used protocol.Consumption) []*yarnpb.StringStringMap {
	if used == (protocol.Consumption{}) {
		return nil
	}
	return []*yarnpb.StringStringMap{
		{Key: new(peakMemoryKey), Value: new(strconv.FormatInt(used.PeakMemoryBytes, 10))},
		{Key: new(cpuKey), Value: new(strconv.FormatInt(used.CPU.Microseconds(), 10))},
	}
}

func decodeConsumption(attributes []*yarnpb.StringStringMap) (used protocol.Consumption) {
	for _, a := range attributes {
		readAttribute(&used, a.GetKey(), a.GetValue())
	}
	return used
}

func readAttribute(used *protocol.Consumption, key, value string) {
	if key != peakMemoryKey && key != cpuKey {
		return
	}
	switch n, err := strconv.ParseInt(value, 10, 64); {
	case err != nil || n < 0:
	case key == peakMemoryKey:
		used.PeakMemoryBytes = n
	default:
		used.CPU = Duration(n, time.Microsecond)
	}
}

// EncodeAccount returns an account's message.
func (c Codec) EncodeAccount(a protocol.Account) *bobbinpb.Account {
	return &bobbinpb.Account{
		Masters: encodeTotals(a.Masters), Tasks: encodeTotals(a.Tasks), Partial: &a.Partial,
		Listed: Each(a.Listed, c.encodeListed), Running: Each(a.Running, c.encodeListed),
	}
}

// DecodeAccount is the inverse of [Codec.EncodeAccount], for an application of this user.
func (c Codec) DecodeAccount(m *bobbinpb.Account, user string) protocol.Account {
	decode := func(k *bobbinpb.AccountedContainer) protocol.ContainerReport { return c.decodeListed(k, user) }
	return protocol.Account{
		Masters: decodeTotals(m.GetMasters()), Tasks: decodeTotals(m.GetTasks()), Partial: m.GetPartial(),
		Listed: Each(m.GetListed(), decode), Running: Each(m.GetRunning(), decode),
	}
}

func encodeTotals(t protocol.Totals) *bobbinpb.Totals {
	return &bobbinpb.Totals{
		Containers: &t.Containers, Failed: &t.Failed, Measured: &t.Measured,
		PeakMemoryBytes: &t.PeakMemoryBytes, PeakAskedMb: &t.PeakAskedMB, CpuMs: &t.CPUMillis, VcoreMs: &t.VCoreMillis,
	}
}

func decodeTotals(m *bobbinpb.Totals) protocol.Totals {
	return protocol.Totals{
		Containers: m.GetContainers(), Failed: m.GetFailed(), Measured: m.GetMeasured(),
		PeakMemoryBytes: m.GetPeakMemoryBytes(), PeakAskedMB: m.GetPeakAskedMb(), CPUMillis: m.GetCpuMs(), VCoreMillis: m.GetVcoreMs(),
	}
}

func (c Codec) encodeListed(r protocol.ContainerReport) *bobbinpb.AccountedContainer {
	return &bobbinpb.AccountedContainer{
		Id: EncodeContainer(r.ID), Node: EncodeNode(r.Node), HttpPort: &r.HTTPPort, Size: c.EncodeNamed(r.Size), Priority: &r.Priority, Master: &r.Master,
		CreatedMs: new(Millis(r.Created)), FinishedMs: new(Millis(r.Finished)), ExitStatus: new(int32(r.Exit)), Diagnostics: []byte(r.Diagnostics),
		PeakMemoryBytes: &r.Used.PeakMemoryBytes, CpuMicros: new(r.Used.CPU.Microseconds()),
	}
}

func (c Codec) decodeListed(m *bobbinpb.AccountedContainer, user string) protocol.ContainerReport {
	return protocol.ContainerReport{
		ContainerStatus: protocol.ContainerStatus{
			ID: DecodeContainer(m.GetId()), Size: c.DecodeNamed(m.GetSize()), Ended: m.GetFinishedMs() != 0,
			Exit: exit.Status(m.GetExitStatus()), Diagnostics: string(m.GetDiagnostics()),
			Used: protocol.Consumption{PeakMemoryBytes: m.GetPeakMemoryBytes(), CPU: Duration(m.GetCpuMicros(), time.Microsecond)},
		},
		Node: DecodeNode(m.GetNode()), HTTPPort: m.GetHttpPort(), User: user, Priority: m.GetPriority(), Master: m.GetMaster(),
		Created: Time(m.GetCreatedMs()), Finished: Time(m.GetFinishedMs()),
	}
}
