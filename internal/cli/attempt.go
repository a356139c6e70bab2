package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func newApplicationAttempt() *cobra.Command {
	return asYarn(&cobra.Command{
		Use:   "applicationattempt",
		Short: "List, show and fail an application's attempts",
		Example: `  bobbin applicationattempt -list application_1700000000000_0007
  bobbin applicationattempt -fail appattempt_1700000000000_0007_000001`,
	},
		option{name: "list", value: "APPLICATION", help: "list an application's attempts", do: listAttempts, complete: anyApps},
		option{name: "status", value: "ATTEMPT", help: "show an attempt", do: showAttempt, complete: liveAttempts},
		option{name: "fail", value: "ATTEMPT", help: "end an attempt as failed; another starts if the application has one left", do: failAttempt, complete: liveAttempts},
		option{name: "clusterId", refusal: noFederation},
	)
}

// attemptJSON takes its names from YARN's REST API.
type attemptJSON struct {
	ID             string `json:"appAttemptId"`
	State          string `json:"appAttemptState"`
	Master         string `json:"containerId"`
	Host           string `json:"host"`
	Port           int32  `json:"rpcPort"`
	TrackingURL    string `json:"trackingUrl"`
	Diagnostics    string `json:"diagnosticsInfo"`
	StartedMillis  int64  `json:"startTime"`
	FinishedMillis int64  `json:"finishedTime"`
}

func attemptJSONOf(r *yarnpb.ApplicationAttemptReport) attemptJSON {
	a := attemptJSON{
		ID: wire.DecodeAttempt(r.GetApplicationAttemptId()).String(), State: strings.TrimPrefix(r.GetYarnApplicationAttemptState().String(), "APP_ATTEMPT_"),
		Master: notAvailable, Host: r.GetHost(), Port: r.GetRpcPort(), TrackingURL: r.GetTrackingUrl(), Diagnostics: r.GetDiagnostics(),
		StartedMillis: r.GetStartTime(), FinishedMillis: r.GetFinishTime(),
	}
	if r.AmContainerId != nil {
		a.Master = wire.DecodeContainer(r.AmContainerId).String()
	}
	return a
}

func listAttempts(c *yarnCall) error {
	app, err := c.app("list")
	if err != nil {
		return err
	}
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetApplicationAttempts, &yarnpb.GetApplicationAttemptsRequest{ApplicationId: wire.EncodeApp(app)})
	if err != nil {
		return err
	}
	attempts := wire.Each(resp.GetApplicationAttempts(), attemptJSONOf)
	const row = "%30v\t%20v\t%35v\t%35v\n"
	c.printf("Total number of application attempts :%d\n", len(attempts))
	c.printf(row, "ApplicationAttempt-Id", "State", "AM-Container-Id", "Tracking-URL")
	for _, a := range attempts {
		c.printf(row, a.ID, a.State, a.Master, a.TrackingURL)
	}
	return c.printJSON(nonNil(attempts))
}

func showAttempt(c *yarnCall) error {
	attempt, err := id.ParseAttempt(strings.TrimSpace(c.value("status")))
	if err != nil {
		return err
	}
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetApplicationAttemptReport,
		&yarnpb.GetApplicationAttemptReportRequest{ApplicationAttemptId: wire.EncodeAttempt(attempt)})
	switch {
	case errors.Is(err, protocol.ErrUnknownApp):
		return c.refuseUnknown("Application for AppAttempt", attempt)
	case errors.Is(err, protocol.ErrUnknownAttempt):
		return c.refuseUnknown("Application Attempt", attempt)
	case err != nil:
		return err
	}
	a := attemptJSONOf(resp.GetApplicationAttemptReport())
	c.printf("Application Attempt Report : \n")
	c.field("ApplicationAttempt-Id", a.ID)
	c.field("State", a.State)
	c.field("AMContainer", a.Master)
	c.field("Tracking-URL", a.TrackingURL)
	c.field("RPC Port", a.Port)
	c.field("AM Host", a.Host)
	c.field("Diagnostics", paragraph(a.Diagnostics))
	return c.printJSON(a)
}

func failAttempt(c *yarnCall) error {
	attempt, err := id.ParseAttempt(strings.TrimSpace(c.value("fail")))
	if err != nil {
		return err
	}
	c.printf("Failing attempt %v of application %v\n", attempt, attempt.App)
	return administer(c, rpc.FailApplicationAttempt, &yarnpb.FailApplicationAttemptRequest{ApplicationAttemptId: wire.EncodeAttempt(attempt)})
}
