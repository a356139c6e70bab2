package manager

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

func TestAManagerFindsItselfInItsGroup(t *testing.T) {
	const rm = "yarn.resourcemanager."
	for _, c := range []struct {
		want       string
		properties []string
	}{
		{"b 127.0.0.1:8033", nil},
		{"c 203.0.113.3:8033", []string{"ha.id", " c\r\n"}},
		{"b 127.0.0.1:9", []string{"admin.address.b", "127.0.0.1:9", "ha.rm-ids", " a,\r\n b , c,"}},
		{"is not listed", []string{"ha.id", "d"}},
		{"none of the managers", []string{"hostname.b", "203.0.113.2"}},
		{"a, b all have addresses of this machine", []string{"hostname.a", "127.0.0.2"}},
		{"cannot find c at 203.0.113.1:8033", []string{"hostname.c", "203.0.113.1"}},
		{"cannot find c at 0.0.0.0:8033", []string{"hostname.c", "0.0.0.0"}},
		{"lists a twice", []string{"ha.rm-ids", "a,b,a"}},
		{"put commas between", []string{"ha.rm-ids", "a b c"}},
	} {
		config := conf.New()
		all := append([]string{"ha.enabled", "true", "ha.rm-ids", "a,b,c", "hostname.a", "203.0.113.1", "hostname.b", "127.0.0.1", "hostname.c", "203.0.113.3"}, c.properties...)
		for i := 0; i < len(all); i += 2 {
			config.Set(rm+all[i], all[i+1])
		}
		r := config.Reader()
		self, err := readGroup(r).self()
		if got := fmt.Sprintln(self.ID, self.Admin, r.Err(), err); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %q", c.properties, got, c.want)
		}
	}
}
