//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const (
	period       = time.Second // of every heartbeat, as in Hadoop and in its MapReduce
	slotsPerNode = 128
)

var slot = resource.Of(1024, 1)

// traffic is hollow nodes and masters that keep calling a manager, until [traffic.stop].
type traffic struct {
	*cluster
	driver  *load.Driver
	ctx     context.Context
	cancel  context.CancelCauseFunc
	callers sync.WaitGroup

	// wish says what a master asks for with each heartbeat.
	wish                      atomic.Pointer[func(*load.Stream)]
	nodeBeats, granted, ended atomic.Int64
}

// startTraffic has one master call for each job. None of them wishes for anything yet.
func (c *cluster) startTraffic(nodes int, jobs []load.Job) *traffic {
	t := &traffic{cluster: c, driver: load.New(addresses)}
	t.ctx, t.cancel = context.WithCancelCause(c.Context())
	t.setWish(func(*load.Stream) {})
	collectRarely := debug.SetGCPercent(400) // which leaves more of the cores to the manager
	c.Cleanup(func() { debug.SetGCPercent(collectRarely) })

	hollow := build(t, nodes, func(i int) (*load.Node, error) {
		host := netip.AddrFrom4([4]byte{127, 1, byte(i / 250), byte(1 + i%250)})
		return t.driver.AddNode(t.ctx, load.Machine{Host: host, Capacity: slot.Times(slotsPerNode), Deaf: true, Parks: c.system == bobbin})
	})
	c.awaitNodes(nodes)
	streams := t.openStreams(jobs)
	pace(t, hollow, func(n *load.Node) error {
		_, err := n.Beat(t.ctx)
		t.nodeBeats.Add(1)
		return err
	})
	pace(t, streams, func(s *load.Stream) error {
		(*t.wish.Load())(s)
		return t.beat(s)
	})
	return t
}

func (t *traffic) openStreams(jobs []load.Job) []*load.Stream {
	return build(t, len(jobs), func(i int) (*load.Stream, error) { return t.driver.OpenStream(t.ctx, jobs[i]) })
}

// jobs returns so many, spread over the queues and over users.
func jobs(n, queues int) (list []load.Job) {
	for i := range n {
		list = append(list, load.Job{Name: fmt.Sprint("job", i), User: fmt.Sprint("user", i), Queue: fmt.Sprint("root.q", i%queues), Task: slot})
	}
	return list
}

// build makes n things, a few at a time.
func build[T any](t *traffic, n int, one func(i int) (T, error)) []T {
	things := make([]T, n)
	var group errgroup.Group
	group.SetLimit(16)
	for i := range things {
		group.Go(func() (err error) {
			things[i], err = one(i)
			return err
		})
	}
	t.must(group.Wait())
	return things
}

// pace has each member make a call once in every period, evenly spread, or as
// often as the manager answers it if that is less. None waits for another.
func pace[T any](t *traffic, members []T, call func(T) error) {
	for i, m := range members {
		t.callers.Go(func() {
			time.Sleep(period * time.Duration(i) / time.Duration(len(members)))
			for tick := time.Tick(period); t.ctx.Err() == nil; <-tick {
				if err := call(m); err != nil {
					t.cancel(err)
				}
			}
		})
	}
}

func (t *traffic) setWish(wish func(*load.Stream)) { t.wish.Store(&wish) }

func (t *traffic) beat(s *load.Stream) error {
	before := s.Tally()
	err := s.Beat(t.ctx)
	t.granted.Add(int64(s.Tally().Granted - before.Granted))
	t.ended.Add(int64(s.Tally().Ended - before.Ended))
	return err
}

// window is what happened in some seconds.
type window struct {
	seconds, managerCPU, ownCPU float64
	nodeBeats, granted          float64
}

// watch lets the traffic run for a while.
func (t *traffic) watch(length time.Duration) window {
	began, manager, own, beats, granted := time.Now(), t.cpu(), t.cpuOf(os.Getpid()), t.nodeBeats.Load(), t.granted.Load()
	select {
	case <-time.After(length):
	case <-t.ctx.Done():
		t.Fatal(context.Cause(t.ctx))
	}
	return window{
		seconds: time.Since(began).Seconds(), managerCPU: (t.cpu() - manager).Seconds(), ownCPU: (t.cpuOf(os.Getpid()) - own).Seconds(),
		nodeBeats: float64(t.nodeBeats.Load() - beats), granted: float64(t.granted.Load() - granted),
	}
}

// watchUntil lets the traffic run until a window of one period is as wanted.
func (t *traffic) watchUntil(what string, wanted func(window) bool) {
	for began := time.Now(); !wanted(t.watch(period)); {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting until %s: %d tasks were granted, and %d have ended", what, t.granted.Load(), t.ended.Load())
		}
	}
}

// warmUp gives Java the time to compile what the traffic runs, and the cluster
// the time to fill, so that as many containers end as are granted.
func (t *traffic) warmUp() { t.watch(max(4*period, time.Duration(scaled(30))*time.Second)) }

func (t *traffic) stop() {
	t.cancel(nil)
	t.callers.Wait()
	t.must(t.driver.Close())
	t.cluster.stop()
}
