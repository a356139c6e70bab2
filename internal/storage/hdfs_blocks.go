package storage

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// locateTimeout is short, because a job can do without the answer.
	locateTimeout = 5 * time.Second
	// locateRest is how long nobody is asked after no NameNode has answered, so
	// that a firewall costs a job one timeout and not one for each file.
	locateRest = time.Minute
	// maxLocationsBytes holds some 100,000 blocks.
	maxLocationsBytes = 64 << 20
)

// locator learns where blocks are from WebHDFS, since the library does not tell.
type locator struct {
	web    []string // the NameNodes' URLs
	user   string
	client http.Client

	active    atomic.Int32 // which of web answered last
	restUntil atomic.Pointer[time.Time]
}

func newLocator(life context.Context, nameNodes []nameNode, user string) *locator {
	l := &locator{user: user, client: http.Client{
		Transport:     &http.Transport{DialContext: dialer{life, locateTimeout, locateTimeout}.dial, MaxIdleConnsPerHost: 16},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, node := range nameNodes {
		if node.web != "" {
			l.web = append(l.web, node.web)
		}
	}
	return l
}

// blocks returns none if no NameNode tells.
func (l *locator) blocks(ctx context.Context, file Info) []Block {
	if until := l.restUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil
	}
	first, reached := int(l.active.Load()), false
	for i := range l.web {
		i = (first + i) % len(l.web)
		for _, op := range []string{"GETFILEBLOCKLOCATIONS", "GET_BLOCK_LOCATIONS"} {
			status, blocks := l.ask(ctx, l.web[i], op, file.Path)
			if status == http.StatusOK {
				l.active.Store(int32(i))
				return blocks
			}
			reached = reached || status == http.StatusNotFound
			if status != http.StatusBadRequest { // which is how an older NameNode refuses the newer call
				break
			}
		}
	}
	if !reached && ctx.Err() == nil {
		l.restUntil.Store(new(time.Now().Add(locateRest)))
	}
	return nil
}

// ask returns the status of the answer, or 0 if there was none that could be read.
func (l *locator) ask(ctx context.Context, web, op, file string) (status int, _ []Block) {
	at := url.URL{Path: "/webhdfs/v1" + file, RawQuery: url.Values{"op": {op}, "user.name": {l.user}}.Encode()}
	// The server would take a semicolon for the start of parameters, and may take a plus for a space.
	escaped := strings.NewReplacer(";", "%3B", "+", "%2B").Replace(at.EscapedPath())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, web+escaped+"?"+at.RawQuery, nil)
	if err != nil {
		return 0, nil
	}
	response, err := l.client.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxLocationsBytes))
	var answer locations
	if response.StatusCode == http.StatusOK && (err != nil || json.Unmarshal(body, &answer) != nil) {
		return 0, nil
	}
	return response.StatusCode, answer.blocks()
}

// locations holds the answer to either call.
type locations struct {
	BlockLocations struct {
		BlockLocation []struct {
			Offset, Length       int64
			Hosts, TopologyPaths []string // a path is a rack, and then a DataNode
		}
	}
	LocatedBlocks struct {
		LocatedBlocks []struct {
			StartOffset int64
			Block       struct{ NumBytes int64 }
			Locations   []struct{ HostName, NetworkLocation string }
		}
	}
}

func (l locations) blocks() (blocks []Block) {
	for _, b := range l.BlockLocations.BlockLocation {
		block := Block{Offset: b.Offset, SizeBytes: b.Length, Hosts: b.Hosts}
		if len(b.TopologyPaths) == len(b.Hosts) {
			for _, place := range b.TopologyPaths {
				block.Racks = append(block.Racks, path.Dir(place))
			}
		}
		blocks = append(blocks, block)
	}
	for _, b := range l.LocatedBlocks.LocatedBlocks {
		block := Block{Offset: b.StartOffset, SizeBytes: b.Block.NumBytes}
		for _, node := range b.Locations {
			block.Hosts, block.Racks = append(block.Hosts, node.HostName), append(block.Racks, node.NetworkLocation)
		}
		blocks = append(blocks, block)
	}
	return blocks
}
