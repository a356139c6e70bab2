package master

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/instance"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
)

// tokensForInstances returns the master's tokens without the one that makes it the master.
func tokensForInstances() ([]byte, error) {
	tokens, err := access.ReadTokens(os.Getenv(access.TokenVariable))
	if err != nil {
		return nil, fmt.Errorf("%s is started by `bobbin service launch`: %w", Command, err)
	}
	tokens.Remove(token.KindMaster)
	return tokens.Bytes(), nil
}

func (m *master) apply(ctx context.Context, effect core.Effect) error {
	switch e := effect.(type) {
	case core.Ask:
		request, err := m.am.Ask(appmaster.Request{Size: e.Size, Count: 1, Label: e.Label, Hosts: e.Nodes, Strict: len(e.Nodes) > 0})
		if err != nil {
			go m.send(ctx, func(now time.Time) { m.service.Rejected(now, e.Ticket, err.Error()) })
		} else {
			m.requests[e.Ticket], m.tickets[request] = request, e.Ticket
		}
	case core.Cancel:
		if request, standing := m.requests[e.Ticket]; standing {
			m.am.Cancel(request)
			m.settle(request)
		}
	case core.Start:
		e.Launch.Tokens = m.tokens
		command, err := instance.Container(e.Launch)
		if err != nil {
			return err
		}
		return m.am.Start(e.Container, command)
	case core.Stop:
		m.am.Stop(e.Container)
	case core.Release:
		m.am.Release(e.Container)
	case core.Probe:
		go func() { // one at a time for each instance
			fault := probe(ctx, e)
			m.send(ctx, func(now time.Time) { m.service.Probed(now, e.Container, fault) })
		}()
	case core.Survey:
		go func() {
			if nodes, err := m.cluster.Nodes(ctx); err != nil {
				m.fail(fmt.Errorf("listing the nodes: %w", err))
			} else {
				m.send(ctx, func(now time.Time) { m.service.Surveyed(now, nodes) })
			}
		}()
	}
	return nil
}

// settle forgets a request, and returns its ticket. That of a cancelled one is zero.
func (m *master) settle(request appmaster.RequestID) core.Ticket {
	ticket := m.tickets[request]
	delete(m.tickets, request)
	delete(m.requests, ticket)
	return ticket
}

func (m *master) followCluster(ctx context.Context) {
	for {
		event, err := m.am.Next(ctx)
		if err != nil {
			m.fail(err)
			return
		}
		switch e := event.(type) {
		case appmaster.Granted:
			ip := ipOf(ctx, e.Node)
			m.send(ctx, func(time.Time) { m.service.Granted(m.settle(e.Request), e.Container, ip) })
		case appmaster.Rejected:
			m.send(ctx, func(now time.Time) { m.service.Rejected(now, m.settle(e.Request), e.Err.Error()) })
		case appmaster.Inherited:
			m.send(ctx, func(now time.Time) { m.service.Inherited(now, e.ID) })
		case appmaster.Started:
			m.send(ctx, func(now time.Time) { m.service.Started(now, e.ID) })
		case appmaster.Ended:
			m.send(ctx, func(now time.Time) { m.service.Ended(now, e.ID, endOf(e.Exit, e.Diagnostics)) })
		case appmaster.Missed:
			m.send(ctx, func(now time.Time) { m.service.Ended(now, e.ID, endOf(e.Exit, e.Diagnostics)) })
		}
	}
}

// ipOf returns the IPv4 address of a node's host, or else the host as it is.
func ipOf(ctx context.Context, node string) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	host, _, _ := net.SplitHostPort(node)
	if ips, _ := net.DefaultResolver.LookupIP(ctx, "ip4", host); len(ips) > 0 {
		return ips[0].String()
	}
	return host
}

func endOf(exit appmaster.Exit, diagnostics string) core.End {
	end := core.End{Exit: int(exit), Blameless: exit.Blameless(), PortTaken: strings.Contains(diagnostics, instance.ErrPortTaken.Error())}
	said := strings.TrimSpace(diagnostics)
	if exit < 0 { // the cluster gives its reason first
		said, _, _ = strings.Cut(said, "\n")
		end.Reason = "ended with status " + exit.String()
	} else {
		_, said, _ = strings.Cut(said, "\n") // the first line only repeats the code
		said = said[strings.LastIndexByte(said, '\n')+1:]
		end.Reason = fmt.Sprintf("exited with code %d", int(exit))
	}
	if said != "" {
		end.Reason += ": " + said
	}
	return end
}
