package run

import (
	"maps"
	"net"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/port"
)

// maxHostListBytes keeps the list of hosts within what a variable can hold.
const maxHostListBytes = 64 << 10

// gang tells a gang's tasks how to find each other, in the variables that
// torch.distributed and its like read. It is zero for a job that is no gang.
type gang struct {
	rounds int
	shared map[string]string // by all the tasks of this round
}

// form begins a round if the steps do, which is by starting every task.
func (g *gang) form(steps []Step[client.Container]) {
	if len(steps) == 0 || steps[0].Kind != Start {
		return
	}
	hosts := make([]string, len(steps))
	for _, s := range steps {
		hosts[s.Task], _, _ = net.SplitHostPort(s.Container.Node)
	}
	g.shared = map[string]string{
		"WORLD_SIZE": strconv.Itoa(len(hosts)), "MASTER_ADDR": hosts[0], "MASTER_PORT": strconv.Itoa(meetingPort()),
		// Programs pick their GPU by the local rank, and a container sees only its own.
		"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1",
		"BOBBIN_GANG_ROUND": strconv.Itoa(g.rounds),
	}
	if list := strings.Join(hosts, ","); len(list) <= maxHostListBytes {
		g.shared["BOBBIN_GANG_HOSTS"] = list
	}
	g.rounds++
}

// enlist adds a task's variables to its command, beneath the user's own.
func (g *gang) enlist(c client.Command, task int) client.Command {
	if g.shared != nil {
		env := maps.Clone(g.shared)
		env["RANK"] = strconv.Itoa(task)
		maps.Copy(env, c.Env)
		c.Env = env
	}
	return c
}

// meetingPort picks a port at random, so that gangs can share a host. It is
// known to be free only on this one.
func meetingPort() int {
	const customary = 29500
	l, err := port.ListenAny("127.0.0.1")
	if err != nil {
		return customary
	}
	defer l.Close()
	return port.Of(l)
}
