package clusterapi

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type statisticsBody struct {
	AppStatInfo struct {
		StatItem []statistic `json:"statItem"`
	} `json:"appStatInfo"`
}

type statistic struct {
	State string `json:"state"`
	Type  string `json:"type"`
	Count int    `json:"count"`
}

func (c call) statistics() (body statisticsBody, _ error) {
	query, kind := c.URL.Query(), "*"
	states, err := rest.ParseItems(query, protocol.ParseAppState, "states")
	types := rest.Items(query, "applicationTypes")
	switch {
	case err != nil:
		return body, err
	case len(types) > 1:
		return body, rest.BadRequest("ask for one application type at a time")
	case len(types) == 1:
		kind = strings.ToLower(types[0])
	}
	reports, err := c.manager.Apps(manager.Filter{States: states, Types: types})
	counts := map[protocol.AppState]int{}
	for _, r := range reports {
		counts[r.State]++
	}
	for state := protocol.AppNew; state <= protocol.AppKilled; state++ {
		if len(states) == 0 || slices.Contains(states, state) {
			body.AppStatInfo.StatItem = append(body.AppStatInfo.StatItem, statistic{state.String(), kind, counts[state]})
		}
	}
	return body, err
}
