package remote

import (
	"context"
	"crypto/rand"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
)

// NewTokenFile has the manager make a token for a user, and returns a file in
// which Hadoop's clients find it for every manager and for the history server.
func (c *Cluster) NewTokenFile(ctx context.Context, user string, lifetime time.Duration) ([]byte, token.User, error) {
	answer, err := Call(ctx, c, rpc.CreateToken, &bobbinpb.CreateTokenRequest{User: &user, LifetimeMs: new(lifetime.Milliseconds()), Password: []byte(rand.Text())})
	if err != nil {
		return nil, token.User{}, err
	}
	var file token.Credentials
	add := func(kind, service string) {
		t := proto.CloneOf(answer.GetToken())
		t.Kind, t.Service = &kind, &service
		file.Set(service, t)
	}
	add(token.KindUser, strings.Join(services(ctx, c.Managers.Clients()...), ","))
	for _, service := range services(ctx, c.history) {
		add(token.KindHistory, service)
	}
	made, _ := token.ParseUser(answer.GetToken().GetIdentifier())
	return file.Bytes(), made, nil
}

// services returns every way in which a Java client may spell these addresses. It
// picks a token by what a name resolves to on its own machine, while this one may
// take its own name for loopback.
func services(ctx context.Context, addresses ...string) (all []string) {
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host) // the name alone is left
		if net.ParseIP(host) == nil && slices.ContainsFunc(ips, net.IP.IsLoopback) {
			own, _ := net.InterfaceAddrs()
			for _, a := range own {
				if network, ok := a.(*net.IPNet); ok {
					ips = append(ips, network.IP)
				}
			}
		}
		all = append(all, strings.ToLower(host)+":"+port)
		for _, ip := range ips {
			all = append(all, ip.String()+":"+port)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
