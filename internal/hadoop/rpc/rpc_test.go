package rpc

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

var protocolOf = map[protoreflect.FullName]string{
	"bobbin.yarn.ApplicationClientProtocolService":             "client",
	"bobbin.yarn.ApplicationMasterProtocolService":             "master",
	"bobbin.yarn.ContainerManagementProtocolService":           "containers",
	"bobbin.yarn.ResourceTrackerService":                       "tracker",
	"bobbin.yarn.ResourceManagerAdministrationProtocolService": "admin",
	"bobbin.mapreduce.MRClientProtocolService":                 "history",
	bobbinClient:  "bobbinClient",
	bobbinMaster:  "bobbinMaster",
	bobbinTracker: "bobbinTracker",
	bobbinLogs:    "bobbinLogs",
}

// The table is read as source, so that the test needs no second list of its names.
func TestTableMatchesTheServices(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "rpc.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string]string{} // a declaration's name, by its value
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].IsExported() {
			declared[types.ExprString(spec.Values[0])] = spec.Names[0].Name
		}
	}
	for descriptor := range protoregistry.GlobalFiles.RangeFiles {
		for i := range descriptor.Services().Len() {
			service := descriptor.Services().Get(i)
			for j := range service.Methods().Len() {
				m := service.Methods().Get(j)
				want := fmt.Sprintf("method[%s, %s](%s, %q)", goType(t, m.Input()), goType(t, m.Output()), protocolOf[service.FullName()], m.Name())
				if name := declared[want]; !strings.HasSuffix(strings.ToLower(name), strings.ToLower(string(m.Name()))) {
					t.Errorf("%s is missing, or misnamed %q", want, name)
				}
				delete(declared, want)
			}
		}
	}
	for value, name := range declared {
		t.Errorf("%s = %s is in no service", name, value)
	}
}

func goType(t *testing.T, message protoreflect.MessageDescriptor) string {
	found, err := protoregistry.GlobalTypes.FindMessageByName(message.FullName())
	if err != nil {
		t.Fatal(err)
	}
	goType := reflect.TypeOf(found.Zero().Interface()).Elem()
	return path.Base(goType.PkgPath()) + "." + goType.Name()
}
