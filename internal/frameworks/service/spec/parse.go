package spec

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
)

var (
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)
	portPattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)
)

// CheckName refuses what cannot name a service or a component.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q cannot be a name: use up to 63 small letters, digits and hyphens, beginning with a letter", name)
	}
	return nil
}

// Parse reads a Yarnfile. The warnings name what it sets to no effect. Files that
// it refers to are not looked at: see [Service.Resolve].
func Parse(data []byte) (s Service, warnings []string, err error) {
	root, err := parseJSON(data)
	if err != nil {
		return s, nil, err
	}
	o := root.object("name", "version", "description", "queue", "lifetime", "components", "artifact", "resource", "configuration", "quicklinks",
		"kerberos_principal", "docker_client_config", "dependencies",
		"id", "uri", "state", "launch_time", "number_of_running_containers") // a status has these too
	o.get("kerberos_principal").unsupported("Bobbin has no Kerberos, and a service runs as whoever launches it")
	o.get("docker_client_config").unsupported("Bobbin runs no Docker")
	o.get("dependencies").unsupported("launch the other services first, with --wait")
	s = Service{
		Name: readName(o.get("name")), Version: cmp.Or(o.get("version").word(), "1"), Queue: o.get("queue").word(),
		Lifetime: max(duration(o.get("lifetime"), 0, time.Second, -1), 0), Quicklinks: o.get("quicklinks").entries().texts(),
	}
	if len(s.Version) > 63 {
		o.get("version").fail("it is longer than 63 bytes")
	}
	shared := readConfiguration(o.get("configuration"))
	s.readSettings(shared.properties)
	for _, item := range o.get("components").list() {
		s.Components = append(s.Components, readComponent(item, o, shared))
	}
	if len(s.Components) == 0 {
		o.get("components").fail("a service needs at least one")
	}
	if err := root.err(); err != nil {
		return s, nil, err
	}
	return s, root.warnings, s.order()
}

func readName(v value) string {
	name := v.required()
	if err := CheckName(name); name != "" && err != nil {
		v.fail("%v", err)
	}
	return name
}

func duration(v value, fallback, unit time.Duration, low int64) time.Duration {
	if !v.given() {
		return fallback
	}
	const longest = 100 * 365 * 24 * time.Hour
	return time.Duration(v.number(0, low, int64(longest/unit))) * unit
}

// configuration is what a component adds to, or overrides in, its service's.
type configuration struct {
	properties, env object
	files           []value
}

func readConfiguration(v value) configuration {
	o := v.object("properties", "env", "files")
	c := configuration{o.get("properties").entries(), o.get("env").entries(), o.get("files").list()}
	checkKeys(c.properties)
	return c
}

func readComponent(v value, service object, shared configuration) Component {
	o := v.object("name", "number_of_containers", "launch_command", "resource", "artifact", "configuration", "ports", "dependencies",
		"readiness_check", "restart_policy", "placement_policy", "quicklinks", "run_privileged_container", "decommissioned_instances",
		"state", "containers")
	o.get("run_privileged_container").unsupported("Bobbin runs no Docker")
	o.get("decommissioned_instances").unsupported("instances are numbered from 0 with no gaps, so lower number_of_containers")
	own := readConfiguration(o.get("configuration"))
	c := Component{Name: readName(o.get("name")), Dependencies: o.get("dependencies").words()}
	if count := o.get("number_of_containers"); count.required() != "" {
		c.Count = int(count.number(0, 0, MaxInstances))
	}
	c.Command, c.Env = o.get("launch_command").required(), own.env.over(shared.env).texts()
	c.Size = readSize(o.get("resource").or(service.get("resource")))
	for _, item := range o.get("ports").list() {
		name := item.word()
		if !portPattern.MatchString(name) || slices.Contains(c.Ports, name) {
			item.fail("give each port a name of its own, in small letters, digits and _: Bobbin picks the numbers")
		}
		c.Ports = append(c.Ports, name)
	}
	c.readFiles(own.files, shared.files)
	c.readArtifact(o.get("artifact").or(service.get("artifact")))
	c.readPlacement(o.get("placement_policy"))
	c.Readiness = readReadiness(o.get("readiness_check"))
	c.Restart.Policy = Policy(o.get("restart_policy").choice(string(Always), string(Always), string(OnFailure), string(Never)))
	c.readSettings(own.properties.over(shared.properties))
	return c
}

func readSize(v value) client.Resources {
	o := v.object("memory", "cpus", "additional", "profile", "uri")
	o.get("profile").unsupported("give memory and cpus")
	size := client.Resources{VCores: o.get("cpus").number(1, 1, math.MaxInt32), Other: map[string]int64{}}
	if memory := o.get("memory"); memory.required() != "" {
		size.MemoryMB = memory.number(0, 1, math.MaxInt32)
	}
	additional := o.get("additional").entries()
	for _, name := range additional.keys() {
		amount := additional.get(name).object("value", "unit", "attributes", "tags")
		for _, field := range []string{"unit", "attributes", "tags"} {
			amount.get(field).unsupported("give only a value, in the cluster's unit")
		}
		size.Other[name] = amount.get("value").number(0, 0, math.MaxInt64)
	}
	return size
}

func readReadiness(v value) (r Readiness) {
	o := v.object("type", "properties", "artifact")
	o.get("artifact").unsupported("a check runs no program")
	known := []string{"dns.check.enabled", "dns.address", "timeout"}
	var properties object
	switch o.get("type").choice("DEFAULT", "DEFAULT", "PORT", "HTTP") {
	case "PORT":
		properties = o.get("properties").object(append(known, "port")...)
		if r.Port = properties.get("port").required(); r.Port != "" && !strings.HasPrefix(r.Port, "${THIS_PORT.") {
			properties.get("port").number(0, 1, math.MaxUint16)
		}
	case "HTTP":
		properties = o.get("properties").object(append(known, "url", "min.success", "max.success")...)
		if r.URL = properties.get("url").required(); r.URL != "" && !strings.HasPrefix(r.URL, "http://") && !strings.HasPrefix(r.URL, "https://") {
			properties.get("url").fail("write one like http://${THIS_HOST}:8080/health")
		}
		r.MinStatus = int(properties.get("min.success").number(200, 100, 599))
		r.MaxStatus = int(properties.get("max.success").number(299, int64(r.MinStatus), 599))
	case "DEFAULT":
		properties = o.get("properties").object(known...)
	default:
		return r
	}
	properties.get("dns.check.enabled").unsupported("Bobbin has no DNS registry")
	r.Timeout = duration(properties.get("timeout"), time.Second, time.Millisecond, 1)
	return r
}

func (t *Template) readPlacement(v value) {
	for _, item := range v.object("constraints").get("constraints").list() {
		o := item.object("name", "type", "scope", "target_tags", "node_partitions", "node_attributes", "min_cardinality", "max_cardinality")
		o.get("node_attributes").unsupported("label the nodes, and use node_partitions")
		for _, field := range []string{"min_cardinality", "max_cardinality"} {
			o.get(field).unsupported("use ANTI_AFFINITY")
		}
		for _, label := range o.get("node_partitions").words() {
			if t.Label != "" && label != t.Label {
				o.get("node_partitions").fail("a component runs in one partition")
			}
			t.Label = label
		}
		apart := Apart{Components: o.get("target_tags").words(), Rack: o.get("scope").choice("NODE", "NODE", "RACK") == "RACK"}
		switch kind := o.get("type").choice("", "ANTI_AFFINITY", "AFFINITY", "AFFINITY_WITH_CARDINALITY"); {
		case len(apart.Components) == 0 && t.Label == "":
			o.get("target_tags").fail("name the components to keep away from, such as this one")
		case len(apart.Components) == 0:
		case kind == "ANTI_AFFINITY":
			t.Apart = append(t.Apart, apart)
		case kind != "":
			o.get("type").fail("not supported: %s to components; only ANTI_AFFINITY is", kind)
		}
	}
}
