package cli

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
)

// haOptions are rmadmin's questions to one manager, active or not.
func haOptions() []option {
	return []option{
		{name: "getServiceState", value: "ID", help: "say whether a manager is active or a standby", do: getServiceState},
		{name: "getAllServiceState", help: "say that of every manager", do: getAllServiceState},
		{name: "checkHealth", value: "ID", help: "fail unless a manager answers and can write to its store", do: checkHealth},
	}
}

type serviceState struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	State   string `json:"state,omitempty"`
	Error   string `json:"error,omitempty"`
}

func askManager[Req, Resp any](c *yarnCall, m conf.Manager, method ipc.Method[Req, Resp]) (*Resp, error) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	admin := c.cluster.Dial(m.Admin, nil)
	defer admin.Close()
	return method.Call(ctx, admin, new(Req))
}

func stateOf(m conf.Manager, status *ipcpb.GetServiceStatusResponse, err error) serviceState {
	if err != nil {
		return serviceState{ID: m.ID, Address: m.Admin, Error: err.Error()}
	}
	return serviceState{ID: m.ID, Address: m.Admin, State: strings.ToLower(status.GetState().String())}
}

func getServiceState(c *yarnCall) error {
	m, err := c.cluster.Managers.Named(c.value("getServiceState"))
	if err != nil {
		return err
	}
	status, err := askManager(c, m, rpc.GetServiceStatus)
	if err != nil {
		return err
	}
	state := stateOf(m, status, nil)
	c.printf("%s\n", state.State)
	return c.printJSON(state)
}

func getAllServiceState(c *yarnCall) error {
	states := make([]serviceState, len(c.cluster.Managers))
	var asking sync.WaitGroup
	for i, m := range c.cluster.Managers {
		asking.Go(func() {
			status, err := askManager(c, m, rpc.GetServiceStatus)
			states[i] = stateOf(m, status, err)
		})
	}
	asking.Wait()
	for _, s := range states {
		if s.Error != "" {
			s.State = "Failed to connect: " + s.Error
		}
		c.printf("%-50s %-10s\n", s.Address, s.State)
	}
	return c.printJSON(states)
}

func checkHealth(c *yarnCall) error {
	m, err := c.cluster.Managers.Named(c.value("checkHealth"))
	if err != nil {
		return err
	}
	if _, err := askManager(c, m, rpc.MonitorHealth); err != nil {
		return err
	}
	return c.printJSON(struct{}{})
}
