package rpc

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// The table is read as source, so that the test needs no second list of its names.
func TestTableMatchesTheServices(t *testing.T) {
	declared := map[string]string{}                 // a method's name, by its value
	protocolOf := map[protoreflect.FullName]string{ // a constant's name, by its service
		"bobbin.mapreduce.MRClientProtocolService": "history",
	}
	files, _ := filepath.Glob("*.go")
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) == 0 {
				continue
			}
			name, value := spec.Names[0].Name, types.ExprString(spec.Values[0])
			if strings.HasPrefix(value, "method[") {
				declared[value] = name
			} else if protocol, err := strconv.Unquote(value); err == nil {
				protocolOf[protoreflect.FullName(protocol)] = name
				protocolOf[serviceOf(protocol)] = name
			}
		}
	}
	for descriptor := range protoregistry.GlobalFiles.RangeFiles {
		for i := range descriptor.Services().Len() {
			service := descriptor.Services().Get(i)
			protocol := cmp.Or(protocolOf[service.FullName()], protocolOf[protoreflect.FullName(service.Name())])
			for j := range service.Methods().Len() {
				m := service.Methods().Get(j)
				want := fmt.Sprintf("method[%s, %s](%s, %q)", goType(t, m.Input()), goType(t, m.Output()), protocol, m.Name())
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

// serviceOf returns the short name of the service behind one of Hadoop's Java interfaces.
func serviceOf(protocol string) protoreflect.FullName {
	return protoreflect.FullName(strings.TrimSuffix(string(protoreflect.FullName(protocol).Name()), "PB") + "Service")
}

func goType(t *testing.T, message protoreflect.MessageDescriptor) string {
	found, err := protoregistry.GlobalTypes.FindMessageByName(message.FullName())
	if err != nil {
		t.Fatal(err)
	}
	goType := reflect.TypeOf(found.Zero().Interface()).Elem()
	return path.Base(goType.PkgPath()) + "." + goType.Name()
}
