package queueconf

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// TestFiles loads each archive of files in testdata, and prints where the
// result differs from the policy's defaults. A file of properties is given as
// lines of key=value, with C. for the Capacity scheduler's prefix and _ for a
// space that starts the value.
func TestFiles(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			dir := t.TempDir()
			for _, file := range txtar.Parse([]byte(d.Input)).Files {
				if err := os.WriteFile(filepath.Join(dir, file.Name), asXML(file), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			return strings.NewReplacer(dir+"/", "", capacityPrefix, "C.").Replace(describe(t, dir))
		})
	})
}

func asXML(file txtar.File) []byte {
	if filepath.Ext(file.Name) != ".xml" || strings.HasPrefix(string(file.Data), "<") {
		return file.Data
	}
	text := "<configuration>"
	for line := range strings.Lines(string(file.Data)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if rest, ok := strings.CutPrefix(value, "_"); ok {
			value = " " + rest
		}
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\n", strings.Replace(key, "C.", capacityPrefix, 1), value)
	}
	return []byte(text + "</configuration>")
}

func describe(t *testing.T, dir string) string {
	site, err := conf.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	config, snapshot, warnings, err := Load(site)
	if err != nil {
		fmt.Fprintf(&out, "error: %s\n", strings.ReplaceAll(err.Error(), "\n", "\nerror: "))
	} else {
		defaults := scheduler.DefaultConfig(config.Policy)
		defaults.Root = config.Root
		fmt.Fprintf(&out, "%v:%s\n", config.Policy, difference(reflect.ValueOf(config), reflect.ValueOf(defaults)))
		describeQueue(&out, config.Root, "")
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		if restored, err := Restore(snapshot); err != nil || !reflect.DeepEqual(restored, config) {
			t.Errorf("the snapshot gives %+v, %v", restored, err)
		}
	}
	for _, w := range warnings {
		fmt.Fprintln(&out, "warning:", w)
	}
	return out.String()
}

func describeQueue(out *strings.Builder, q scheduler.QueueConfig, indent string) {
	fmt.Fprintf(out, "%s%s:%s\n", indent, q.Name, difference(reflect.ValueOf(q), reflect.ValueOf(scheduler.QueueConfig{Name: q.Name, Children: q.Children})))
	for _, child := range q.Children {
		describeQueue(out, child, indent+"  ")
	}
}

// difference prints the fields in which two structs differ.
func difference(v, base reflect.Value) (text string) {
	for i := range v.NumField() {
		if field := v.Field(i); !reflect.DeepEqual(field.Interface(), base.Field(i).Interface()) {
			text += " " + v.Type().Field(i).Name + "=" + show(field, base.Field(i))
		}
	}
	return text
}

func show(v, base reflect.Value) string {
	switch value := v.Interface().(type) {
	case scheduler.Amounts:
		var parts []string
		for _, amount := range value[:3] {
			parts = append(parts, fmt.Sprint(amount.Value, [...]string{"?", "%", "w", ""}[amount.Unit]))
		}
		return strings.ReplaceAll(strings.Join(parts, "/"), "0?", "-")
	case []scheduler.Rule:
		var text string
		for _, rule := range value {
			text += "\n    " + show(reflect.ValueOf(rule), reflect.ValueOf(scheduler.Rule{}))
		}
		return text
	case map[string]scheduler.QueueLabelConfig:
		shown := map[string]string{}
		for label, share := range value {
			shown[label] = show(reflect.ValueOf(share), reflect.ValueOf(scheduler.QueueLabelConfig{}))
		}
		return fmt.Sprint(shown)
	}
	switch {
	case v.Kind() == reflect.Pointer:
		return show(v.Elem(), reflect.Zero(v.Type().Elem()))
	case v.Kind() == reflect.Struct && v.Type().Field(0).IsExported():
		return "{" + strings.TrimSpace(difference(v, base)) + "}"
	}
	return fmt.Sprint(v)
}

func TestRestoreRefusesWhatItCannotRead(t *testing.T) {
	for snapshot, want := range map[string]string{"": "damaged", "{}": "damaged", `{"version":1,"keys":{"a"`: "damaged", `{"version":2}`: "format 2"} {
		if _, err := Restore([]byte(snapshot)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", snapshot, err)
		}
	}
}

func TestSnapshotHoldsOnlyWhatWasRead(t *testing.T) {
	site := conf.New()
	site.Set("fs.s3a.secret.key", "hunter2")
	site.Reader().Has("fs.s3a.secret.key")
	if _, snapshot, _, err := Load(site); err != nil || strings.Contains(string(snapshot), "hunter2") {
		t.Errorf("got %s, %v", snapshot, err)
	}
}
