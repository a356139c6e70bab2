package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// account returns an empty account from Hadoop's manager, which keeps none, and to whoever may not see it.
func (c *yarnCall) account(codec wire.Codec, r protocol.AppReport) (protocol.Account, error) {
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetAccount, &bobbinpb.GetAccountRequest{ApplicationId: wire.EncodeApp(r.ID)})
	if errors.Is(err, ipc.ErrNotServed) || errors.Is(err, protocol.ErrDenied) {
		err = nil
	}
	return codec.DecodeAccount(resp, r.User), err
}

// printAccount avoids the words that scripts look for in Hadoop's part of the report.
func (c *yarnCall) printAccount(a protocol.Account) {
	all := a.Masters.Containers + a.Tasks.Containers
	if all == 0 && len(a.Running) == 0 {
		return
	}
	c.printf("Measured Usage : \n")
	c.field("Masters", describeTotals(a.Masters))
	c.field("Tasks", describeTotals(a.Tasks))
	if a.Partial {
		c.printf("\tThe manager restarted under it, so containers that ended shortly before that may be missing.\n")
	}
	if int64(len(a.Listed)) < all {
		c.printf("\tOf its %d ended containers, these are the masters, the first to fail, the largest and the latest.\n", all)
	}
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "Container\tNode\tAsked\tPeak memory\tCPU time\tHeld for\tExit")
	for _, k := range slices.Concat(a.Listed, a.Running) {
		peak, cpu, held, end := "-", "-", k.Held(), k.Exit.String()
		if !k.Ended {
			held, end = max(time.Since(k.Created), 0), "not yet"
		}
		if k.Used != (protocol.Consumption{}) {
			peak, cpu = text.Memory(k.Used.PeakMemoryBytes), text.Time(k.Used.CPU)
		}
		fmt.Fprintf(w, "%v\t%s\t%d MB, %s\t%s\t%s\t%s\t%s\n",
			k.ID, text.Line(k.Node.String()), k.Size[resource.Memory], count(k.Size[resource.VCores], "vcore"), peak, cpu, text.Time(held), end)
	}
	_ = w.Flush() // into memory
	for line := range strings.Lines(table.String()) {
		c.printf("\t%s", paragraph(line))
	}
	c.printf("\n")
}

func describeTotals(t protocol.Totals) string {
	s := fmt.Sprintf("%d ended, %d badly", t.Containers, t.Failed)
	if t.Measured == 0 {
		return s
	}
	if t.Measured < t.Containers {
		s += fmt.Sprintf(", %d measured", t.Measured)
	}
	return s + fmt.Sprintf("; the largest peaked at %s of %d MB; CPU time %s of %s held", text.Memory(t.PeakMemoryBytes), t.PeakAskedMB,
		text.Time(wire.Duration(t.CPUMillis, time.Millisecond)), text.Time(wire.Duration(t.VCoreMillis, time.Millisecond)))
}

type accountJSON struct {
	Masters    totalsJSON      `json:"masters"`
	Tasks      totalsJSON      `json:"tasks"`
	Containers []accountedJSON `json:"containers"`
	Partial    bool            `json:"partial"`
}

type totalsJSON struct {
	Containers      int64 `json:"containers"`
	Failed          int64 `json:"failed"`
	Measured        int64 `json:"measured"`
	PeakMemoryBytes int64 `json:"peakMemoryBytes"`
	PeakAskedMB     int64 `json:"peakAllocatedMB"`
	CPUMillis       int64 `json:"cpuMillis"`
	VCoreMillis     int64 `json:"vcoreMillis"`
}

type accountedJSON struct {
	ID              string `json:"containerId"`
	Node            string `json:"nodeId"`
	Master          bool   `json:"master"`
	AllocatedMB     int64  `json:"allocatedMB"`
	AllocatedVCores int64  `json:"allocatedVCores"`
	PeakMemoryBytes int64  `json:"peakMemoryBytes"`
	CPUMillis       int64  `json:"cpuMillis"`
	StartedMillis   int64  `json:"startedTime"`
	FinishedMillis  int64  `json:"finishedTime"` // 0 while it runs
	Exit            int32  `json:"containerExitStatus"`
	Diagnostics     string `json:"diagnosticsInfo"`
}

func accountJSONOf(a protocol.Account) *accountJSON {
	return &accountJSON{
		Masters: totalsJSON(a.Masters), Tasks: totalsJSON(a.Tasks), Partial: a.Partial,
		Containers: nonNil(wire.Each(slices.Concat(a.Listed, a.Running), func(k protocol.ContainerReport) accountedJSON {
			return accountedJSON{
				ID: k.ID.String(), Node: k.Node.String(), Master: k.Master, AllocatedMB: k.Size[resource.Memory], AllocatedVCores: k.Size[resource.VCores],
				PeakMemoryBytes: k.Used.PeakMemoryBytes, CPUMillis: k.Used.CPU.Milliseconds(),
				StartedMillis: wire.Millis(k.Created), FinishedMillis: wire.Millis(k.Finished), Exit: int32(k.Exit), Diagnostics: k.Diagnostics,
			}
		})),
	}
}
