package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func newContainer() *cobra.Command {
	const forServices = "see a service's instances with `bobbin service status NAME`"
	return asYarn(&cobra.Command{
		Use:   "container",
		Short: "List, show and signal containers",
		Example: `  bobbin container -list appattempt_1700000000000_0007_000001
  bobbin container -signal container_1700000000000_0007_01_000002 GRACEFUL_SHUTDOWN`,
	},
		option{name: "list", value: "ATTEMPT", help: "list an attempt's containers; an application stands for its latest attempt", do: listContainers, complete: liveAttempts},
		option{name: "status", value: "CONTAINER", help: "show a container", do: showContainer, complete: liveContainers},
		option{
			name: "signal", value: "CONTAINER [SIGNAL]", help: "send OUTPUT_THREAD_DUMP (the default), GRACEFUL_SHUTDOWN or FORCEFUL_SHUTDOWN",
			do: signalContainer, complete: liveContainers,
		},
		option{name: "shell", refusal: "Bobbin opens no shell in a container: read its logs with `bobbin logs -containerId`"},
		option{name: "appTypes", refusal: forServices},
		option{name: "components", refusal: forServices},
		option{name: "states", refusal: forServices},
		option{name: "version", refusal: forServices},
		option{name: "clusterId", refusal: noFederation},
	)
}

// containerJSON takes its names from YARN's REST API.
type containerJSON struct {
	ID              string `json:"containerId"`
	State           string `json:"containerState"`
	Node            string `json:"assignedNodeId"`
	NodeHTTPAddress string `json:"nodeHttpAddress"`
	LogURL          string `json:"logUrl"`
	AllocatedMB     int64  `json:"allocatedMB"`
	AllocatedVCores int32  `json:"allocatedVCores"`
	Priority        int32  `json:"priority"`
	StartedMillis   int64  `json:"startedTime"`
	FinishedMillis  int64  `json:"finishedTime"`
	Exit            int32  `json:"containerExitStatus"`
	Diagnostics     string `json:"diagnosticsInfo"`
}

func containerJSONOf(r *yarnpb.ContainerReport) containerJSON {
	var diagnostics string
	if r.DiagnosticsInfo != nil { // the field's default is N/A
		diagnostics = *r.DiagnosticsInfo
	}
	return containerJSON{
		ID: wire.DecodeContainer(r.GetContainerId()).String(), State: strings.TrimPrefix(r.GetContainerState().String(), "C_"),
		Node: wire.DecodeNode(r.GetNodeId()).String(), NodeHTTPAddress: r.GetNodeHttpAddress(), LogURL: r.GetLogUrl(),
		AllocatedMB: r.GetResource().GetMemory(), AllocatedVCores: r.GetResource().GetVirtualCores(), Priority: r.GetPriority().GetPriority(),
		StartedMillis: r.GetCreationTime(), FinishedMillis: r.GetFinishTime(), Exit: r.GetContainerExitStatus(), Diagnostics: diagnostics,
	}
}

func (c *yarnCall) containers(attempt id.Attempt) ([]containerJSON, error) {
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetContainers, &yarnpb.GetContainersRequest{ApplicationAttemptId: wire.EncodeAttempt(attempt)})
	containers := wire.Each(resp.GetContainers(), containerJSONOf)
	slices.SortFunc(containers, func(a, b containerJSON) int { return cmp.Compare(a.ID, b.ID) })
	return containers, err
}

// attemptOf takes an attempt's id, or an application's for its latest attempt.
func (c *yarnCall) attemptOf(name string) (id.Attempt, error) {
	app, err := id.ParseApp(name)
	if err != nil {
		return id.ParseAttempt(name)
	}
	report, err := c.cluster.Report(c.ctx, app)
	return report.Attempt.ID, err
}

func listContainers(c *yarnCall) error {
	attempt, err := c.attemptOf(strings.TrimSpace(c.value("list")))
	if err != nil {
		return err
	}
	containers, err := c.containers(attempt)
	if err != nil {
		return err
	}
	when := func(millis int64) string {
		if millis <= 0 {
			return notAvailable
		}
		return time.UnixMilli(millis).Format(time.RubyDate)
	}
	const row = "%30v\t%20v\t%20v\t%20v\t%20v\t%20v\t%35v\n"
	c.printf("Total number of containers :%d\n", len(containers))
	c.printf(row, "Container-Id", "Start Time", "Finish Time", "State", "Host", "Node Http Address", "LOG-URL")
	for _, k := range containers {
		c.printf(row, k.ID, when(k.StartedMillis), when(k.FinishedMillis), k.State, k.Node, cmp.Or(k.NodeHTTPAddress, notAvailable), k.LogURL)
	}
	return c.printJSON(nonNil(containers))
}

func showContainer(c *yarnCall) error {
	container, err := id.ParseContainer(strings.TrimSpace(c.value("status")))
	if err != nil {
		return err
	}
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetContainerReport, &yarnpb.GetContainerReportRequest{ContainerId: wire.EncodeContainer(container)})
	switch {
	case errors.Is(err, protocol.ErrUnknownApp):
		return c.refuseUnknown("Application for Container", container)
	case errors.Is(err, protocol.ErrUnknownAttempt):
		return c.refuseUnknown("Application Attempt for Container", container)
	case errors.Is(err, protocol.ErrUnknownContainer):
		return c.refuseUnknown("Container", container)
	case err != nil:
		return err
	}
	k := containerJSONOf(resp.GetContainerReport())
	c.printf("Container Report : \n")
	c.field("Container-Id", k.ID)
	c.field("Start-Time", k.StartedMillis)
	c.field("Finish-Time", k.FinishedMillis)
	c.field("State", k.State)
	c.field("Execution-Type", "GUARANTEED") // Bobbin has no other
	c.field("LOG-URL", k.LogURL)
	c.field("Host", k.Node)
	c.field("NodeHttpAddress", cmp.Or(k.NodeHTTPAddress, notAvailable))
	c.field("ExposedPorts", "")
	c.field("Diagnostics", paragraph(cmp.Or(k.Diagnostics, "null"))) // as Java prints none
	return c.printJSON(k)
}

func signalContainer(c *yarnCall) error {
	args := c.values["signal"]
	container, err := id.ParseContainer(strings.TrimSpace(args[0]))
	if err != nil {
		return err
	}
	name := cmp.Or(strings.Join(args[1:], " "), yarnpb.SignalContainerCommand_OUTPUT_THREAD_DUMP.String())
	signal, ok := yarnpb.SignalContainerCommand_value[strings.ToUpper(name)]
	if !ok {
		return fmt.Errorf("%q is not a signal: write OUTPUT_THREAD_DUMP, GRACEFUL_SHUTDOWN or FORCEFUL_SHUTDOWN", name)
	}
	c.printf("Signalling container %v\n", container)
	return administer(c, rpc.SignalToContainer,
		&yarnpb.SignalContainerRequest{ContainerId: wire.EncodeContainer(container), Command: new(yarnpb.SignalContainerCommand(signal))})
}
