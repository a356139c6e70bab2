package spec_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// yarnfile has the fields that Hadoop writes when it shows a service, and numbers both with quotes and without.
const yarnfile = `{
  "name": "shop", "version": 1.0, "id": "application_1_0001", "state": "STABLE", "lifetime": 3600, "queue": "prod",
  "kerberos_principal": {}, "quicklinks": {}, "dependencies": [], "description": null,
  "resource": {"cpus": 2.0, "memory": "256"},
  "artifact": {"id": "/apps/shop.tar.gz", "type": "TARBALL"},
  "configuration": {
    "properties": {"yarn.service.container-failure.retry-interval-ms": "5000", "yarn.service.am.java.opts": "-Xmx1g"},
    "env": {"A": "service's", "B": 2},
    "files": [{"type": "JSON", "dest_file": "a.json", "properties": {"from": "service"}}]
  },
  "components": [
    {
      "name": "web", "number_of_containers": "2", "launch_command": "serve ${DB-0_IP}", "dependencies": ["db"],
      "run_privileged_container": false, "restart_policy": "on_failure", "containers": [], "decommissioned_instances": [],
      "resource": {"memory": 512, "additional": {"yarn.io/gpu": {"value": 1, "unit": ""}}},
      "configuration": {"env": {"A": "own"}, "files": [{"type": "JSON", "dest_file": "a.json", "properties": {"from": "web"}}]},
      "placement_policy": {"constraints": [{"type": "ANTI_AFFINITY", "scope": "NODE", "target_tags": ["web"], "node_partitions": ["ssd"]}]},
      "readiness_check": {"type": "HTTP", "properties": {"url": "http://${THIS_HOST}:80/", "timeout": 300}}
    },
    {"name": "db", "number_of_containers": 1, "launch_command": "db"}
  ]
}`

func TestAYarnfileLoadsHoweverItWasSaved(t *testing.T) {
	want := spec.Component{
		Name: "web", Count: 2, Dependencies: []string{"db"},
		Readiness: spec.Readiness{URL: "http://${THIS_HOST}:80/", MinStatus: 200, MaxStatus: 299, Interval: time.Second, Timeout: 300 * time.Millisecond},
		Restart:   spec.Restart{Policy: spec.OnFailure, MaxDelay: 5 * time.Second, ResetAfter: 10 * time.Minute, MoveAfter: 3, Window: 6 * time.Hour},
		Template: spec.Template{
			Size:  client.Resources{MemoryMB: 512, VCores: 1, Other: map[string]int64{"yarn.io/gpu": 1}},
			Label: "ssd", Apart: []spec.Apart{{Components: []string{"web"}}},
			Program: spec.Program{
				Command: "serve ${DB-0_IP}", Env: map[string]string{"A": "own", "B": "2"},
				Files:     []spec.File{{Name: "conf/a.json", Format: spec.JSON, Properties: map[string]string{"from": "web"}}},
				Downloads: []spec.Download{{File: client.File{Name: "lib", Unpack: true}, Source: "/apps/shop.tar.gz"}},
			},
		},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(yarnfile)
	for _, text := range []string{yarnfile, "\ufeff" + strings.ReplaceAll(yarnfile, "\n", "\r\n"), utf16} {
		s, warnings, err := spec.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, s.Components[1]); diff != "" {
			t.Error(diff)
		}
		if got := fmt.Sprint(s.Version, " ", s.Lifetime, s.Components[0].Size.VCores, warnings); got != "1.0 1h0m0s 2 [configuration.properties.yarn.service.am.java.opts has no effect]" {
			t.Error(got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{yarnfile, "\n", "it is empty"},
		{`"queue"`, `"qeue"`, "qeue: there is no such field: did you mean queue?"},
		{`"launch_command": "db"`, `"launchCommand": "db"`, "components[1].launchCommand: there is no such field: did you mean launch_command?"},
		{`"queue": "prod"`, `"queue": "a", "queue": "b"`, "queue: it is given twice"},
		{`"launch_command": "db"`, `"launch_command": "db",`, "line 20: invalid character"},
		{`"shop"`, `"My Shop"`, `name: "My Shop" cannot be a name`},
		{`, "launch_command": "db"`, ``, "components[1].launch_command: it is missing"},
		{`, "type": "TARBALL"`, ``, "artifact.type: not supported: DOCKER"},
		{`"kerberos_principal": {}`, `"kerberos_principal": {"keytab": "k"}`, "kerberos_principal: not supported"},
		{`"run_privileged_container": false`, `"run_privileged_container": true`, "run_privileged_container: not supported"},
		{`"ANTI_AFFINITY"`, `"AFFINITY"`, "type: not supported: AFFINITY"},
		{`"on_failure"`, `"ONFAILURE"`, "did you mean ON_FAILURE?"},
		{`"256"`, `"2g"`, `resource.memory: "2g" is not a whole number`},
		{`"2"`, `-1`, "number_of_containers: -1 is not a whole number from 0 to 1000"},
		{`"2"`, `1000`, "it has 1001 instances"},
		{`["db"]`, `"db"`, "dependencies: write a list"},
		{`["db"]`, `["dbb"]`, `no component is named "dbb": did you mean db?`},
		{`["db"]`, `["web"]`, "wait for each other"},
		{`"launch_command": "db"`, `"launch_command": "db ${WEB_HOSTS}"`, "wait for each other"},
		{`"name": "db"`, `"name": "web"`, "two components have this name"},
		{`${DB-0_IP}`, `${DB-1_IP}`, "there would be no instance db-1"},
		{`${DB-0_IP}`, `${DB-0_PORT.sql}`, `the "ports" of db do not list "sql"`},
		{`${DB-0_IP}`, `${THIS_PORT.http}`, `the "ports" of web do not list "http"`},
		{`${DB-0_IP}`, `db-0.${DOMAIN}`, "not supported: ${DOMAIN}"},
		{`"dest_file": "a.json"`, `"dest_file": "/etc/a.json"`, "dest_file: give the file a plain name"},
		{`"B": 2`, `"B-2": 2`, `"B-2" cannot name a variable`},
		{`yarn.service.am.java.opts`, `bobbin.service.upgrade-timeout`, "did you mean bobbin.service.upgrade-timeout-ms?"},
	} {
		if _, _, err := spec.Parse([]byte(strings.Replace(yarnfile, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestAMistakenFileTypeIsOneMistake(t *testing.T) {
	_, _, err := spec.Parse([]byte(strings.Replace(yarnfile, `"type": "JSON"`, `"type": "TEMPLTE", "src_file": "a"`, 1)))
	if want := `configuration.files[0].type: "TEMPLTE" is not known: did you mean TEMPLATE?`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestValuesStayTextInEveryFormat(t *testing.T) {
	for format, want := range map[spec.Format]string{
		spec.Properties: `a\ b=\ <\u00e9>\\"\u000a ${SHELL}` + "\n",
		spec.JSON:       `"a b": " \u003cé\u003e\\\"\n ${SHELL}"`,
		spec.HadoopXML:  `<value> &lt;é&gt;\&#34;&#xA; ${SHELL}</value>`,
		spec.Text:       " <é>\\\"\n!",
		spec.Static:     "${X}!",
	} {
		f := spec.File{Format: format, Content: []byte("${X}!"), Properties: map[string]string{"a b": "${X} ${SHELL}"}}
		if got, err := f.Render(spec.Values{"X": " <é>\\\"\n"}); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: got %q, %v, want %q", format, got, err, want)
		}
	}
}

func TestSmallFilesJoinTheDefinition(t *testing.T) {
	s, _, err := spec.Parse([]byte(`{"name": "s", "version": "1", "components": [{"name": "c", "number_of_containers": 1, "launch_command": "c",
		"resource": {"memory": 1}, "configuration": {"files": [
			{"type": "HADOOP_XML", "src_file": "site", "dest_file": "site.xml", "properties": {"b": "own"}},
			{"type": "STATIC", "src_file": "bin/small"}, {"type": "STATIC", "src_file": "large", "dest_file": "data"}]}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	contents := map[string][]byte{"bin/small": {}, "large": nil, "site": []byte("\ufeff" +
		`<configuration><property><name> a </name><value>1</value></property><property><name>b</name><value>2</value></property></configuration>`)}
	if err := s.Resolve(func(source string, _ int64) (spec.Download, []byte, error) {
		if content, found := contents[source]; found {
			return spec.Download{Source: "/" + source}, content, nil
		}
		return spec.Download{}, nil, os.ErrNotExist
	}); err != nil {
		t.Fatal(err)
	}
	want := spec.Program{
		Command: "c", Env: map[string]string{}, Downloads: []spec.Download{{File: client.File{Name: "data"}, Source: "/large"}},
		Files: []spec.File{
			{Name: "conf/site.xml", Format: spec.HadoopXML, Properties: map[string]string{"a": "1", "b": "own"}},
			{Name: "small", Format: spec.Static, Content: []byte{}},
		},
	}
	if diff := cmp.Diff(want, s.Components[0].Program); diff != "" {
		t.Error(diff)
	}
}
