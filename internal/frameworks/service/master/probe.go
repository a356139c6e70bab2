package master

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
)

// checker asks instances directly, never through a proxy.
var checker = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// probe returns why an instance is not ready, or "".
func probe(ctx context.Context, p core.Probe) (fault string) {
	ctx, cancel := context.WithTimeout(ctx, p.Check.Timeout)
	defer cancel()
	if p.Check.URL == "" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(p.Host, p.Check.Port))
		if err != nil {
			return "nothing answers on port " + p.Check.Port
		}
		conn.Close()
		return ""
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.Check.URL, nil)
	if err != nil {
		return err.Error()
	}
	response, err := checker.Do(request)
	if err != nil {
		return err.Error()
	}
	response.Body.Close()
	if response.StatusCode < p.Check.MinStatus || response.StatusCode > p.Check.MaxStatus {
		return fmt.Sprintf("%s answers %d", p.Check.URL, response.StatusCode)
	}
	return ""
}
