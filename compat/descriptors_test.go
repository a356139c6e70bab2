//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	_ "github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	_ "github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	_ "github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
)

// TestOurMessagesAreHadoops holds every message, field, enum value and method
// that we declare against the descriptors in Hadoop's jars.
func TestOurMessagesAreHadoops(t *testing.T) {
	c := comparison{T: t, hadoop: hadoopDescriptors(t)}
	for _, pkg := range []protoreflect.FullName{"bobbin.ipc", "bobbin.yarn", "bobbin.mapreduce"} {
		protoregistry.GlobalFiles.RangeFilesByPackage(pkg, func(file protoreflect.FileDescriptor) bool {
			c.messages(file.Messages())
			c.enums(file.Enums())
			c.services(file.Services())
			return true
		})
	}
	if c.fields < 400 {
		t.Errorf("only %d fields were compared", c.fields)
	}
}

// hadoopDescriptors returns Hadoop's messages, enums and services by plain name.
func hadoopDescriptors(t *testing.T) map[string]protoreflect.Descriptor {
	const yarn, ipc = "org.apache.hadoop.yarn.proto.", "org.apache.hadoop.ipc.protobuf."
	path := filepath.Join(t.TempDir(), "descriptors")
	run(t, 0, java(t, "", "Descriptors", path,
		yarn+"ApplicationClientProtocol", yarn+"ApplicationMasterProtocol", yarn+"ContainerManagementProtocol", yarn+"ResourceTracker",
		yarn+"ResourceManagerAdministrationProtocol", yarn+"YarnSecurityTokenProtos", yarn+"MRClientProtocol",
		ipc+"RpcHeaderProtos", ipc+"IpcConnectionContextProtos", ipc+"ProtobufRpcEngine2Protos", "org.apache.hadoop.ha.proto.HAServiceProtocolProtos"))
	data, err := os.ReadFile(path)
	must(t, err)
	var set descriptorpb.FileDescriptorSet
	must(t, proto.Unmarshal(data, &set))

	byName := map[string]protoreflect.Descriptor{}
	var add func(protoreflect.MessageDescriptors, protoreflect.EnumDescriptors)
	add = func(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) {
		for i := range enums.Len() {
			byName[plainName(enums.Get(i))] = enums.Get(i)
		}
		for i := range messages.Len() {
			m := messages.Get(i)
			byName[plainName(m)] = m
			add(m.Messages(), m.Enums())
		}
	}
	// The files come after their imports. They cannot share one registry, since
	// two of them give an enum value the same name.
	imported := &protoregistry.Files{}
	for _, raw := range set.GetFile() {
		file, err := protodesc.FileOptions{AllowUnresolvable: true}.New(raw, imported)
		must(t, err)
		_ = imported.RegisterFile(file)
		add(file.Messages(), file.Enums())
		for i := range file.Services().Len() {
			byName[plainName(file.Services().Get(i))] = file.Services().Get(i)
		}
	}
	return byName
}

// plainName drops the package, and Hadoop's suffix from each part.
func plainName(d protoreflect.Descriptor) string {
	if d.IsPlaceholder() { // its file could not be registered
		return strings.TrimSuffix(string(d.Name()), "Proto") + "."
	}
	name := string(d.Name())
	if !d.IsPlaceholder() {
		name = strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
	}
	return strings.ReplaceAll(name+".", "Proto.", ".")
}

// leftEncoded names the message in each field that we declare as bytes, for package wire to read and write.
var leftEncoded = map[string]string{
	"AllocateResponse.allocated_containers.":                               "Container.",
	"AllocateResponse.completed_container_statuses.":                       "ContainerStatus.",
	"AllocateResponse.containers_from_previous_attempts.":                  "Container.",
	"AllocateResponse.nm_tokens.":                                          "NMToken.",
	"NodeHeartbeatResponse.containers_to_be_removed_from_nm.":              "ContainerId.",
	"NodeHeartbeatResponse.containers_to_update.":                          "Container.",
	"NodeStatus.containers_statuses.":                                      "ContainerStatus.",
	"RegisterApplicationMasterResponse.containers_from_previous_attempts.": "Container.",
	"RegisterApplicationMasterResponse.nm_tokens_from_previous_attempts.":  "NMToken.",
	"UpdatedContainer.container.":                                          "Container.",
}

type comparison struct {
	*testing.T
	hadoop map[string]protoreflect.Descriptor
	fields int
}

func counterpart[D protoreflect.Descriptor](c *comparison, ours D) (D, bool) {
	theirs, ok := c.hadoop[plainName(ours)].(D)
	if !ok {
		c.Errorf("Hadoop has no %s", ours.FullName())
	}
	return theirs, ok
}

func (c *comparison) messages(list protoreflect.MessageDescriptors) {
	for i := range list.Len() {
		ours := list.Get(i)
		c.messages(ours.Messages())
		c.enums(ours.Enums())
		theirs, ok := counterpart(c, ours)
		if !ok {
			continue
		}
		for j := range ours.Fields().Len() {
			field := ours.Fields().Get(j)
			got, want := describeField(field), describeField(theirs.Fields().ByNumber(field.Number()))
			if message, ok := leftEncoded[plainName(field)]; ok {
				got.kind, got.defaultValue = message, ""
			}
			if got != want {
				c.Errorf("%s is %+v, but Hadoop's field %d is %+v", field.FullName(), got, field.Number(), want)
			}
			c.fields++
		}
		for j := range theirs.RequiredNumbers().Len() {
			if number := theirs.RequiredNumbers().Get(j); ours.Fields().ByNumber(number) == nil {
				c.Errorf("%s lacks field %d, which Hadoop requires", ours.FullName(), number)
			}
		}
	}
}

type fieldFacts struct {
	name, kind, cardinality, defaultValue string
	packed                                bool
}

func describeField(f protoreflect.FieldDescriptor) fieldFacts {
	if f == nil {
		return fieldFacts{}
	}
	facts := fieldFacts{
		name: strings.ToLower(strings.ReplaceAll(string(f.Name()), "_", "")),
		kind: f.Kind().String(), cardinality: f.Cardinality().String(), packed: f.IsPacked(),
	}
	switch {
	case f.Message() != nil:
		facts.kind = plainName(f.Message())
	case f.Enum() != nil:
		facts.kind = plainName(f.Enum())
	}
	if f.Default().IsValid() {
		facts.defaultValue = f.Default().String()
	}
	return facts
}

func (c *comparison) enums(list protoreflect.EnumDescriptors) {
	for i := range list.Len() {
		theirs, ok := counterpart(c, list.Get(i))
		for j := 0; ok && j < list.Get(i).Values().Len(); j++ {
			value := list.Get(i).Values().Get(j)
			if same := theirs.Values().ByName(value.Name()); same == nil || same.Number() != value.Number() {
				c.Errorf("Hadoop has no %s = %d", value.FullName(), value.Number())
			}
		}
	}
}

func (c *comparison) services(list protoreflect.ServiceDescriptors) {
	for i := range list.Len() {
		theirs, ok := counterpart(c, list.Get(i))
		for j := 0; ok && j < list.Get(i).Methods().Len(); j++ {
			method := list.Get(i).Methods().Get(j)
			same := theirs.Methods().ByName(method.Name())
			if same == nil || plainName(same.Input()) != plainName(method.Input()) || plainName(same.Output()) != plainName(method.Output()) {
				c.Errorf("Hadoop has no method like %s", method.FullName())
			}
		}
	}
}
