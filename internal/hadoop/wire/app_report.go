package wire

import (
	"cmp"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// What Hadoop puts in a report where a value would be.
const (
	notAvailable     = "N/A"
	unlimited        = "UNLIMITED"
	LabelNotSet      = "<Not set>"
	DefaultPartition = "<DEFAULT_PARTITION>"
)

// TimeLayout is the form of a time in a lifetime's messages.
const TimeLayout = "2006-01-02T15:04:05.000-0700"

// EncodeAppReport returns an application report's message.
func (c Codec) EncodeAppReport(r protocol.AppReport, now time.Time) *yarnpb.ApplicationReport {
	host, port, url := encodeReportedEndpoint(r.Attempt.Endpoint)
	m := &yarnpb.ApplicationReport{
		ApplicationId:          EncodeApp(r.ID),
		User:                   &r.User,
		Queue:                  &r.Queue,
		Name:                   &r.Name,
		Host:                   host,
		RpcPort:                port,
		YarnApplicationState:   new(yarnpb.YarnApplicationState(r.State)),
		TrackingUrl:            url,
		OriginalTrackingUrl:    url,
		Diagnostics:            &r.Diagnostics,
		StartTime:              new(Millis(r.Submitted)),
		SubmitTime:             new(Millis(r.Submitted)),
		LaunchTime:             new(Millis(r.Launched)),
		FinishTime:             new(Millis(r.Finished)),
		FinalApplicationStatus: new(yarnpb.FinalApplicationStatus(r.Outcome)),
		AppResourceUsage:       c.encodeAppUsage(r.Usage),
		Progress:               &r.Progress,
		ApplicationType:        &r.Type,
		ApplicationTags:        r.Tags,
		LogAggregationStatus:   yarnpb.LogAggregationStatus_LOG_DISABLED.Enum(),
		UnmanagedApplication:   &r.Unmanaged,
		Priority:               EncodePriority(r.Priority),
		AppNodeLabelExpression: new(cmp.Or(r.Label, LabelNotSet)),
		AmNodeLabelExpression:  new(cmp.Or(r.MasterLabel, DefaultPartition)),
		AppTimeouts:            encodeLifetime(r, now),
	}
	if r.Attempt.ID.Seq > 0 {
		m.CurrentApplicationAttemptId = EncodeAttempt(r.Attempt.ID)
	}
	return m
}

// DecodeAppReport returns what an application report's message says. Of the
// attempt, that is its id and endpoint.
func (c Codec) DecodeAppReport(m *yarnpb.ApplicationReport) protocol.AppReport {
	r := protocol.AppReport{
		ID:          DecodeApp(m.GetApplicationId()),
		User:        m.GetUser(),
		Name:        m.GetName(),
		Type:        m.GetApplicationType(),
		Queue:       m.GetQueue(),
		Tags:        m.GetApplicationTags(),
		Priority:    m.GetPriority().GetPriority(),
		Label:       unless(m.GetAppNodeLabelExpression(), LabelNotSet),
		MasterLabel: unless(m.GetAmNodeLabelExpression(), DefaultPartition),
		Unmanaged:   m.GetUnmanagedApplication(),
		State:       protocol.AppState(m.GetYarnApplicationState()),
		Outcome:     protocol.Outcome(m.GetFinalApplicationStatus()),
		Progress:    m.GetProgress(),
		Diagnostics: unless(m.GetDiagnostics(), notAvailable),
		Submitted:   Time(m.GetStartTime()),
		Launched:    Time(m.GetLaunchTime()),
		Finished:    Time(m.GetFinishTime()),
		Attempt: protocol.AttemptReport{
			ID:       DecodeAttempt(m.GetCurrentApplicationAttemptId()),
			Endpoint: decodeReportedEndpoint(m.GetHost(), m.GetRpcPort(), m.GetTrackingUrl()),
		},
		Usage: c.decodeAppUsage(m.GetAppResourceUsage()),
	}
	for _, timeout := range m.GetAppTimeouts() {
		// "UNLIMITED" does not parse, which leaves the zero time.
		r.Expires, _ = time.Parse(TimeLayout, timeout.GetApplicationTimeout().GetExpireTime())
	}
	return r
}

func encodeReportedEndpoint(e protocol.Endpoint) (host *string, port *int32, url *string) {
	if e.Host == "" {
		e.Host, e.Port = notAvailable, -1
	}
	return &e.Host, &e.Port, new(cmp.Or(e.TrackingURL, notAvailable))
}

func decodeReportedEndpoint(host string, port int32, url string) protocol.Endpoint {
	e := protocol.Endpoint{Host: unless(host, notAvailable), TrackingURL: unless(url, notAvailable)}
	if e.Host != "" {
		e.Port = port
	}
	return e
}

// Lifetime returns when an application expires and the seconds left, in the
// forms that Hadoop shows.
func Lifetime(r protocol.AppReport, now time.Time) (expires string, remainingSeconds int64) {
	switch {
	case r.Expires.IsZero():
		return unlimited, -1
	case r.State.Ended():
		return r.Expires.Format(TimeLayout), 0
	default:
		return r.Expires.Format(TimeLayout), int64(max(r.Expires.Sub(now), 0) / time.Second)
	}
}

func encodeLifetime(r protocol.AppReport, now time.Time) []*yarnpb.AppTimeoutsMap {
	kind := yarnpb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum()
	expires, remaining := Lifetime(r, now)
	return []*yarnpb.AppTimeoutsMap{{
		ApplicationTimeoutType: kind,
		ApplicationTimeout:     &yarnpb.ApplicationTimeout{ApplicationTimeoutType: kind, ExpireTime: &expires, RemainingTime: &remaining},
	}}
}

func (c Codec) encodeAppUsage(u protocol.AppUsage) *yarnpb.ApplicationResourceUsageReport {
	return &yarnpb.ApplicationResourceUsageReport{
		NumUsedContainers:                    &u.Containers,
		NumReservedContainers:                new(int32(0)),
		UsedResources:                        c.EncodeResource(u.Used),
		ReservedResources:                    c.EncodeResource(resource.Vector{}),
		NeededResources:                      c.EncodeResource(u.Used),
		MemorySeconds:                        &u.Seconds[resource.Memory],
		VcoreSeconds:                         &u.Seconds[resource.VCores],
		QueueUsagePercentage:                 &u.QueuePercent,
		ClusterUsagePercentage:               &u.ClusterPercent,
		PreemptedMemorySeconds:               &u.PreemptedSeconds[resource.Memory],
		PreemptedVcoreSeconds:                &u.PreemptedSeconds[resource.VCores],
		ApplicationResourceUsageMap:          c.EncodeNamed(u.Seconds),
		ApplicationPreemptedResourceUsageMap: c.EncodeNamed(u.PreemptedSeconds),
	}
}

func (c Codec) decodeAppUsage(m *yarnpb.ApplicationResourceUsageReport) protocol.AppUsage {
	return protocol.AppUsage{
		Containers:       m.GetNumUsedContainers(),
		Used:             c.DecodeResource(m.GetUsedResources()),
		Seconds:          c.DecodeNamed(m.GetApplicationResourceUsageMap()),
		PreemptedSeconds: c.DecodeNamed(m.GetApplicationPreemptedResourceUsageMap()),
		QueuePercent:     m.GetQueueUsagePercentage(),
		ClusterPercent:   m.GetClusterUsagePercentage(),
	}
}

// EncodeNamed lists a vector's amounts by name, each at full width.
func (c Codec) EncodeNamed(v resource.Vector) []*yarnpb.StringLongMap {
	ms := make([]*yarnpb.StringLongMap, c.Types.Len())
	for i := range ms {
		ms[i] = &yarnpb.StringLongMap{Key: new(c.Types.At(i).Name), Value: &v[i]}
	}
	return ms
}

// DecodeNamed is the inverse of [Codec.EncodeNamed].
func (c Codec) DecodeNamed(ms []*yarnpb.StringLongMap) (v resource.Vector) {
	for _, m := range ms {
		if i, known := c.Types.Index(m.GetKey()); known {
			v[i] = m.GetValue()
		}
	}
	return v
}

// unless returns s, or nothing if it is only a placeholder.
func unless(s, placeholder string) string {
	if strings.TrimSpace(s) == placeholder {
		return ""
	}
	return s
}
