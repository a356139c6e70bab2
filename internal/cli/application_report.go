package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const notAvailable = "N/A"

// appJSON takes its names from YARN's REST API.
type appJSON struct {
	ID                string   `json:"id"`
	Name              string   `json:"name"`
	Type              string   `json:"applicationType"`
	User              string   `json:"user"`
	Queue             string   `json:"queue"`
	Tags              []string `json:"applicationTags"`
	Priority          int32    `json:"priority"`
	State             string   `json:"state"`
	FinalStatus       string   `json:"finalStatus"`
	ProgressPercent   float32  `json:"progress"`
	Diagnostics       string   `json:"diagnostics"`
	TrackingURL       string   `json:"trackingUrl"`
	StartedMillis     int64    `json:"startedTime"`
	FinishedMillis    int64    `json:"finishedTime"`
	RunningContainers int32    `json:"runningContainers"`
	AllocatedMB       int64    `json:"allocatedMB"`
	AllocatedVCores   int64    `json:"allocatedVCores"`
	MemorySeconds     int64    `json:"memorySeconds"`
	VCoreSeconds      int64    `json:"vcoreSeconds"`

	Usage *accountJSON `json:"measuredUsage,omitempty"` // with -status
}

func appJSONOf(r protocol.AppReport) appJSON {
	return appJSON{
		ID: r.ID.String(), Name: r.Name, Type: r.Type, User: r.User, Queue: r.Queue, Tags: nonNil(r.Tags), Priority: r.Priority,
		State: r.State.String(), FinalStatus: r.Outcome.String(), ProgressPercent: float32(percent(r.Progress)), Diagnostics: r.Diagnostics,
		TrackingURL: r.Attempt.Endpoint.TrackingURL, StartedMillis: wire.Millis(r.Submitted), FinishedMillis: wire.Millis(r.Finished),
		RunningContainers: r.Usage.Containers, AllocatedMB: r.Usage.Used[resource.Memory], AllocatedVCores: r.Usage.Used[resource.VCores],
		MemorySeconds: r.Usage.Seconds[resource.Memory], VCoreSeconds: r.Usage.Seconds[resource.VCores],
	}
}

// percent returns a fraction as a percentage with at most two decimals.
func percent(fraction float32) float64 { return math.Round(float64(fraction)*1e4) / 1e2 }

func progress(r protocol.AppReport) string {
	return strconv.FormatFloat(percent(r.Progress), 'f', -1, 64) + "%"
}

func listApplications(c *yarnCall) error {
	var states []protocol.AppState
	for _, name := range c.list("appStates") {
		state, err := protocol.ParseAppState(name)
		switch {
		case strings.EqualFold(name, "ALL"):
			for state := protocol.AppNew; state <= protocol.AppKilled; state++ {
				states = append(states, state)
			}
		case err != nil:
			return fmt.Errorf("%w, or ALL", err)
		default:
			states = append(states, state)
		}
	}
	if states = slices.Compact(slices.Sorted(slices.Values(states))); len(states) == 0 {
		states = unfinished
	}
	types, tags := wire.Each(c.list("appTypes"), strings.ToUpper), c.list("appTags")
	raw, err := c.cluster.RawList(c.ctx, states, types, tags)
	reports := wire.Each(raw, func(m *yarnpb.ApplicationReport) protocol.AppReport { return unproxied(wire.Codec{}, m) })
	if err != nil {
		return err
	}
	const row = "%30v\t%20v\t%20v\t%10v\t%10v\t%18v\t%18v\t%15v\t%35v\n"
	c.printf("Total number of applications (application-types: [%s], states: [%s] and tags: [%s]):%d\n",
		strings.Join(types, ", "), strings.Join(wire.Each(states, protocol.AppState.String), ", "), strings.Join(tags, ", "), len(reports))
	c.printf(row, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL")
	for _, r := range reports {
		c.printf(row, r.ID, r.Name, r.Type, r.User, r.Queue, r.State, r.Outcome, progress(r), cmp.Or(r.Attempt.Endpoint.TrackingURL, notAvailable))
	}
	return c.printJSON(nonNil(wire.Each(reports, appJSONOf)))
}

func showApplication(c *yarnCall) error {
	app, err := c.app("status")
	if name := c.value("status"); err != nil && !strings.Contains(name, "_") { // which every id has, and no service's name
		return c.service("status", "--", name)
	} else if err != nil {
		return err
	}
	codec, err := c.cluster.Codec(c.ctx)
	if err != nil {
		return err
	}
	raw, err := c.cluster.RawReport(c.ctx, app)
	if errors.Is(err, protocol.ErrUnknownApp) {
		return c.refuseUnknown("Application", app)
	} else if err != nil {
		return err
	}
	r := unproxied(codec, raw)
	account, err := c.account(codec, r)
	if err != nil {
		return err
	}
	c.printf("Application Report : \n")
	c.field("Application-Id", r.ID)
	c.field("Application-Name", r.Name)
	c.field("Application-Type", r.Type)
	c.field("User", r.User)
	c.field("Queue", r.Queue)
	c.field("Application Priority", r.Priority)
	c.field("Start-Time", raw.GetStartTime())
	c.field("Finish-Time", raw.GetFinishTime())
	c.field("Progress", progress(r))
	c.field("State", r.State)
	c.field("Final-State", r.Outcome)
	c.field("Tracking-URL", cmp.Or(r.Attempt.Endpoint.TrackingURL, notAvailable))
	c.field("RPC Port", raw.GetRpcPort())
	c.field("AM Host", raw.GetHost())
	c.field("Aggregate Resource Allocation", resourceSeconds(r.Usage.Seconds, codec.Types))
	c.field("Aggregate Resource Preempted", resourceSeconds(r.Usage.PreemptedSeconds, codec.Types))
	c.field("Log Aggregation Status", strings.TrimPrefix(raw.GetLogAggregationStatus().String(), "LOG_"))
	c.field("Diagnostics", paragraph(r.Diagnostics))
	c.field("Unmanaged Application", r.Unmanaged)
	c.field("Application Node Label Expression", cmp.Or(r.Label, wire.LabelNotSet))
	c.field("AM container Node Label Expression", cmp.Or(r.MasterLabel, wire.DefaultPartition))
	expires, remaining := wire.Lifetime(r, time.Now())
	c.printf("\tTimeoutType : LIFETIME\tExpiryTime : %s\tRemainingTime : %dseconds\n\n", expires, remaining)
	c.printAccount(account)
	status := appJSONOf(r)
	status.Usage = accountJSONOf(account)
	return c.printJSON(status)
}

func resourceSeconds(v resource.Vector, types resource.Types) string {
	s := fmt.Appendf(nil, "%d MB-seconds, %d vcore-seconds", v[resource.Memory], v[resource.VCores])
	for i := resource.VCores + 1; i < types.Len(); i++ {
		s = fmt.Appendf(s, ", %d %s-%sseconds", v[i], types.At(i).Name, types.At(i).Unit)
	}
	return string(s)
}

// unproxied decodes a report with the tracking URL that its master gave, which
// Hadoop's command prints in place of the proxy's.
func unproxied(codec wire.Codec, m *yarnpb.ApplicationReport) protocol.AppReport {
	m.TrackingUrl = cmp.Or(m.OriginalTrackingUrl, m.TrackingUrl)
	return codec.DecodeAppReport(m)
}
