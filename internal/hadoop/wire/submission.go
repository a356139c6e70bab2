package wire

import (
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// These travel among the free-form scheduling properties, which Hadoop's own
// manager ignores when it does not know them.
const (
	maxWaitProperty    = "bobbin.max-wait-ms"
	nativeOnlyProperty = "bobbin.native-nodes-only"
)

// EncodeSubmission returns a submission's message.
func (c Codec) EncodeSubmission(s protocol.Submission) *yarnpb.ApplicationSubmissionContext {
	m := &yarnpb.ApplicationSubmissionContext{
		ApplicationId:                           EncodeApp(s.ID),
		ApplicationName:                         unlessEmpty(s.Name),
		Queue:                                   unlessEmpty(s.Queue),
		AmContainerSpec:                         EncodeLaunch(s.Master),
		UnmanagedAm:                             &s.Unmanaged,
		MaxAppAttempts:                          &s.MaxAttempts,
		ApplicationType:                         unlessEmpty(s.Type),
		KeepContainersAcrossApplicationAttempts: &s.KeepContainers,
		ApplicationTags:                         s.Tags,
		NodeLabelExpression:                     unlessEmpty(s.Label),
		AmContainerResourceRequest:              Each(s.MasterAsks, c.EncodeAsk),
	}
	if s.Priority != nil {
		m.Priority = EncodePriority(*s.Priority)
	}
	if s.FailureWindow > 0 {
		m.AttemptFailuresValidityInterval = new(s.FailureWindow.Milliseconds())
	}
	if s.Lifetime > 0 {
		m.ApplicationTimeouts = []*yarnpb.ApplicationTimeoutMap{{
			ApplicationTimeoutType: yarnpb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(),
			Timeout:                new(int64((s.Lifetime + time.Second - 1) / time.Second)),
		}}
	}
	if s.MaxWait > 0 {
		m.ApplicationSchedulingProperties = []*yarnpb.StringStringMap{{
			Key: new(maxWaitProperty), Value: new(strconv.FormatInt(max(s.MaxWait.Milliseconds(), 1), 10)),
		}}
	}
	if s.NativeOnly {
		m.ApplicationSchedulingProperties = append(m.ApplicationSchedulingProperties, &yarnpb.StringStringMap{Key: new(nativeOnlyProperty), Value: new("true")})
	}
	return m
}

// DecodeSubmission is the inverse of [Codec.EncodeSubmission].
func (c Codec) DecodeSubmission(m *yarnpb.ApplicationSubmissionContext) (protocol.Submission, error) {
	s := protocol.Submission{
		ID:             DecodeApp(m.GetApplicationId()),
		Name:           m.GetApplicationName(),
		Type:           m.GetApplicationType(),
		Queue:          m.GetQueue(),
		Tags:           m.GetApplicationTags(),
		Label:          m.GetNodeLabelExpression(),
		Unmanaged:      m.GetUnmanagedAm(),
		Master:         DecodeLaunch(m.GetAmContainerSpec()),
		MaxAttempts:    m.GetMaxAppAttempts(),
		FailureWindow:  Duration(m.GetAttemptFailuresValidityInterval(), time.Millisecond),
		KeepContainers: m.GetKeepContainersAcrossApplicationAttempts(),
	}
	if m.GetPriority() != nil {
		s.Priority = new(m.GetPriority().GetPriority())
	}
	for _, timeout := range m.GetApplicationTimeouts() {
		s.Lifetime = Duration(timeout.GetTimeout(), time.Second)
	}
	for _, property := range m.GetApplicationSchedulingProperties() {
		switch property.GetKey() {
		case nativeOnlyProperty:
			s.NativeOnly = property.GetValue() == "true"
		case maxWaitProperty:
			millis, err := strconv.ParseInt(property.GetValue(), 10, 64)
			if err != nil {
				return s, protocol.Refuse(protocol.ErrInvalid, "%s is %q: give a number of milliseconds", maxWaitProperty, property.GetValue())
			}
			s.MaxWait = Duration(millis, time.Millisecond)
		}
	}

	asks := m.GetAmContainerResourceRequest()
	if len(asks) == 0 && m.GetResource() != nil {
		asks = []*yarnpb.ResourceRequest{{ResourceName: new(resource.Anywhere), Capability: m.GetResource(), NumContainers: new(int32(1))}}
	}
	var err error
	s.MasterAsks, err = c.decodeAsks(asks)
	return s, err
}
