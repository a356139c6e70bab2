package launch

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const adminEnvKey = "yarn.nodemanager.admin-env"

var adminReference = regexp.MustCompile(`\$[A-Za-z_]\w*`)

// ReadAdminEnv reads the variables that the operator forces on every container:
// a list of NAME=VALUE, and a key for each one whose value holds a comma.
func ReadAdminEnv(config *conf.Config, r *conf.Reader) (variables []protocol.Variable) {
	set := func(key, name, value string) {
		if !variableName.MatchString(name) {
			r.Fail(key, "%q cannot name a variable: write NAME=VALUE, and put a value with a comma in %s.NAME", name, adminEnvKey)
		}
		variables = slices.DeleteFunc(variables, func(v protocol.Variable) bool { return v.Name == name })
		variables = append(variables, protocol.Variable{Name: name, Value: value})
	}
	for _, entry := range r.Strings(adminEnvKey) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			set(adminEnvKey, conf.Trim(name), value)
		} else {
			r.Warn(adminEnvKey, "%q is ignored: write NAME=VALUE, and put a value with a comma in %s.NAME", entry, adminEnvKey)
		}
	}
	for _, p := range config.All() {
		if name, ok := strings.CutPrefix(p.Key, adminEnvKey+"."); ok {
			set(p.Key, name, r.String(p.Key, ""))
		}
	}
	return variables
}

// forced adds the operator's variables to a container's, as Hadoop does: $NAME is
// the container's or else the daemon's, and a variable that both set gets both
// values, with a colon between. One that comes out empty is left alone.
func forced(admin, theirs []protocol.Variable) []protocol.Variable {
	if len(admin) == 0 {
		return theirs
	}
	all, values := slices.Clone(theirs), map[string]string{}
	for _, v := range theirs {
		values[v.Name] = v.Value
	}
	for _, v := range admin {
		v.Value = adminReference.ReplaceAllStringFunc(v.Value, func(reference string) string {
			if value, ok := values[reference[1:]]; ok {
				return value
			}
			return os.Getenv(reference[1:])
		})
		if v.Value == "" {
			continue
		}
		if own, ok := values[v.Name]; ok {
			v.Value = own + ":" + v.Value
		}
		all, values[v.Name] = append(all, v), v.Value
	}
	return all
}
