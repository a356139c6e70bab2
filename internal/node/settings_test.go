package node_test

import (
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func load(pairs ...string) (node.Settings, error) {
	config := conf.New()
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		config.Set(strings.Replace(key, "nm.", "yarn.nodemanager.", 1), value)
	}
	return node.LoadSettings(config)
}

func TestSettings(t *testing.T) {
	s, err := load()
	if err != nil || s.Address != "127.0.0.1:0" || s.WebAddress != "127.0.0.1:8042" || s.Managers[0] != "127.0.0.1:8031" ||
		s.Grace != 250*time.Millisecond || s.Label != nil || !resource.Of(1, 1).Fits(s.Capacity) {
		t.Errorf("the defaults are %+v, %v", s, err)
	}
	s, err = load(
		"nm.resource.memory-mb=4096", "nm.resource.cpu-vcores= 3\n", "nm.node-labels.provider.configured-node-partition=fast",
		"yarn.resource-types=licences,disk", "yarn.resource-types.disk.units=Mi", "nm.resource-type.licences=2", "nm.resource-type.disk=3Gi",
	)
	if err != nil || s.Capacity != (resource.Vector{4096, 3, 2, 3072}) || *s.Label != "fast" {
		t.Errorf("got %+v, %v", s, err)
	}
	if s, err = load("nm.bind-host=0.0.0.0"); err != nil || s.Address != "0.0.0.0:0" {
		t.Errorf("a node that listens everywhere is named after %q, %v", s.Address, err)
	}
	for _, bad := range []string{"resource.memory-mb=lots", "resource-type.vcores=-2", "resource-type.memory-mb=4GB", "address=a:b"} {
		key, _, _ := strings.Cut(bad, "=")
		if _, err := load("nm." + bad); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
