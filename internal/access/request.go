package access

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// appOf returns the one application that a request is about, or zero.
func appOf(request proto.Message) id.App {
	switch r := request.(type) {
	case interface{ GetApplicationId() *yarnpb.ApplicationId }:
		return wire.DecodeApp(r.GetApplicationId())
	case interface{ GetContainerId() *yarnpb.ContainerId }:
		return wire.DecodeContainer(r.GetContainerId()).App()
	case interface{ GetJobId() *mapreducepb.JobId }:
		return wire.DecodeApp(r.GetJobId().GetAppId())
	case *mapreducepb.GetDiagnosticsRequest:
		return appOf(r.GetTaskAttemptId().GetTaskId())
	case interface {
		GetApplicationAttemptId() *yarnpb.ApplicationAttemptId
	}:
		return wire.DecodeAttempt(r.GetApplicationAttemptId()).App
	case *yarnpb.SubmitApplicationRequest:
		return appOf(r.GetApplicationSubmissionContext())
	}
	return id.App{}
}

// reads goes by a method's name, so that a new one is audited unless it plainly only reads.
func reads(method string) bool {
	return slices.ContainsFunc([]string{"get", "list", "read", "await", "explain", "locate"}, func(verb string) bool {
		return strings.HasPrefix(method, verb)
	})
}

// notable reports whether a call is worth a line in the audit log even when it is allowed.
func notable(method string) bool { return !reads(method) && method != rpc.WriteChunk.Name }

// targetOf says what a request acts on.
func targetOf(request proto.Message) string {
	if app := appOf(request); app != (id.App{}) {
		return app.String()
	}
	return strings.Join(appendFields(nil, request.ProtoReflect()), " ")
}

// appendFields leaves out bytes, which is what every secret travels as.
func appendFields(words []string, m protoreflect.Message) []string {
	const maxWords = 64
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !m.Has(field) || field.Kind() == protoreflect.BytesKind || field.IsMap() {
			continue
		}
		values := []protoreflect.Value{m.Get(field)}
		if field.IsList() {
			list := values[0].List()
			for values = nil; len(values) < min(list.Len(), maxWords); {
				values = append(values, list.Get(len(values)))
			}
		}
		for _, v := range values {
			if len(words) >= maxWords {
				return words
			}
			if field.Message() != nil {
				words = appendFields(words, v.Message())
			} else {
				words = append(words, fmt.Sprintf("%s=%v", field.Name(), v))
			}
		}
	}
	return words
}
