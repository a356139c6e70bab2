package cli

import (
	"errors"
	"fmt"
	"strconv"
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

func newApplication() *cobra.Command {
	byID := []string{"appId"}
	return asYarn(&cobra.Command{
		Use:     "application",
		Aliases: []string{"app"},
		Short:   "List, show, kill and change applications",
		Example: `  bobbin application -list -appStates ALL
  bobbin application -kill application_1700000000000_0007
  bobbin application -appId application_1700000000000_0007 -changeQueue batch`,
	}, append([]option{
		{name: "list", help: "list the applications that have not ended", do: listApplications, with: []string{"appStates", "appTypes", "appTags"}},
		{name: "appStates", value: "STATE,...", help: "with -list: those in these states, or ALL", complete: appStateNames},
		{name: "appTypes", value: "TYPE,...", help: "with -list: only those of these types"},
		{name: "appTags", value: "TAG,...", help: "with -list: only those with one of these tags"},
		{name: "status", value: "ID", help: "show an application, or a service by its name", do: showApplication, with: []string{"appTypes"}, complete: anyApps},
		{name: "kill", value: "ID...", help: "kill applications", do: killApplications, complete: liveApps},
		{name: "appId", value: "ID", help: "the application for the next three", complete: liveApps},
		{name: "changeQueue", value: "QUEUE", help: "move it to another queue", do: mover("appId", "changeQueue"), with: byID, complete: queueNames},
		{name: "updatePriority", value: "N", help: "change its priority", do: updatePriority, with: byID},
		{name: "updateLifetime", value: "SECONDS", help: "have it killed this long from now", do: updateLifetime, with: byID},
		{name: "movetoqueue", value: "ID", help: "the older form of -changeQueue", do: mover("movetoqueue", "queue"), with: []string{"queue"}, complete: liveApps},
		{name: "queue", value: "QUEUE", help: "with -movetoqueue: the new queue", complete: queueNames},
		{name: "clusterId", refusal: noFederation},
	}, serviceOptions()...)...)
}

// app returns the application that an option names.
func (c *yarnCall) app(option string) (id.App, error) {
	if !c.has(option) {
		return id.App{}, fmt.Errorf("name the application with -%s", option)
	}
	return id.ParseApp(strings.TrimSpace(c.value(option)))
}

// killApplications succeeds if any of the applications exists, as Hadoop's does.
func killApplications(c *yarnCall) error {
	var apps []id.App
	for name := range strings.FieldsSeq(strings.Join(c.values["kill"], " ")) {
		app, err := id.ParseApp(name)
		if err != nil {
			return err
		}
		apps = append(apps, app)
	}
	var killed []appJSON
	var failures error
	for _, app := range apps {
		report, err := c.kill(app)
		switch {
		case errors.Is(err, protocol.ErrUnknownApp):
			_ = c.refuse("Application with id '%v' doesn't exist in RM.", app)
		case !remote.Answered(err):
			return err
		case err != nil:
			failures = errors.Join(failures, err) // one that may not be killed spares no other
		default:
			killed = append(killed, appJSONOf(report))
		}
	}
	if len(killed) == 0 && failures == nil {
		failures = errTold
	}
	return errors.Join(failures, c.printJSON(nonNil(killed)))
}

func (c *yarnCall) kill(app id.App) (protocol.AppReport, error) {
	report, err := c.cluster.Report(c.ctx, app)
	if err != nil || c.hasFinished(report) {
		return report, err
	}
	c.printf("Killing application %v\n", app)
	if err := c.cluster.Kill(c.ctx, app, ""); err != nil {
		return report, err
	}
	return c.cluster.Report(c.ctx, app)
}

func (c *yarnCall) hasFinished(report protocol.AppReport) bool {
	if report.State.Ended() {
		c.printf("Application %v has already finished \n", report.ID)
	}
	return report.State.Ended()
}

func mover(appOption, queueOption string) func(*yarnCall) error {
	return func(c *yarnCall) error {
		queue := c.value(queueOption)
		if queue == "" {
			return fmt.Errorf("name the new queue with -%s", queueOption)
		}
		return c.change(appOption, func(app id.App) error {
			if report, err := c.cluster.Report(c.ctx, app); err != nil || c.hasFinished(report) {
				return err
			}
			c.printf("Moving application %v to queue %s\n", app, queue)
			_, err := remote.Call(c.ctx, c.cluster, rpc.MoveApplicationAcrossQueues,
				&yarnpb.MoveApplicationAcrossQueuesRequest{ApplicationId: wire.EncodeApp(app), TargetQueue: &queue})
			if err == nil {
				c.printf("Successfully completed move.\n")
			}
			return err
		})
	}
}

func updatePriority(c *yarnCall) error {
	priority, err := strconv.ParseInt(c.value("updatePriority"), 10, 32)
	if err != nil {
		return fmt.Errorf("the priority %q is not a whole number", c.value("updatePriority"))
	}
	return c.change("appId", func(app id.App) error {
		c.printf("Updating priority of an application %v\n", app)
		resp, err := remote.Call(c.ctx, c.cluster, rpc.UpdateApplicationPriority,
			&yarnpb.UpdateApplicationPriorityRequest{ApplicationId: wire.EncodeApp(app), ApplicationPriority: wire.EncodePriority(int32(priority))})
		switch now := resp.GetApplicationPriority().GetPriority(); {
		case err != nil:
		case now == int32(priority):
			c.printf("Successfully updated the application %v with priority '%d'\n", app, now)
		default:
			c.printf("Updated priority of an application  %v to cluster max priority OR keeping old priority as application is in final states\n", app)
		}
		return err
	})
}

func updateLifetime(c *yarnCall) error {
	seconds, err := strconv.ParseInt(c.value("updateLifetime"), 10, 64)
	if err != nil || seconds < 1 {
		return fmt.Errorf("the lifetime %q is not a number of seconds above 0", c.value("updateLifetime"))
	}
	return c.change("appId", func(app id.App) error {
		asked := time.Now().Add(wire.Duration(seconds, time.Second)).Truncate(time.Millisecond)
		c.printf("Updating timeout for given timeoutType: LIFETIME of an application %v\n", app)
		resp, err := remote.Call(c.ctx, c.cluster, rpc.UpdateApplicationTimeouts, &yarnpb.UpdateApplicationTimeoutsRequest{
			ApplicationId: wire.EncodeApp(app),
			ApplicationTimeouts: []*yarnpb.ApplicationUpdateTimeoutMap{{
				ApplicationTimeoutType: yarnpb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(), ExpireTime: new(asked.Format(wire.TimeLayout)),
			}},
		})
		for _, timeout := range resp.GetApplicationTimeouts() {
			if granted, _ := time.Parse(wire.TimeLayout, timeout.GetExpireTime()); granted.Equal(asked) {
				c.printf("Successfully updated LIFETIME of an application %v. New expiry time is %s\n", app, timeout.GetExpireTime())
			} else {
				c.printf("Updated lifetime of an application  %v to queue max/default lifetime. New expiry time is %s\n", app, timeout.GetExpireTime())
			}
		}
		return err
	})
}

// change applies a change to the application that an option names. Its JSON is
// the application as it then is.
func (c *yarnCall) change(option string, apply func(id.App) error) error {
	app, err := c.app(option)
	if err != nil {
		return err
	}
	if err := apply(app); err != nil || !c.has("json") {
		return err
	}
	report, err := c.cluster.Report(c.ctx, app)
	if err != nil {
		return err
	}
	return c.printJSON(appJSONOf(report))
}
