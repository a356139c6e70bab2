package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Bounds on what one application may ask for.
const (
	MaxRows       = 100_000 // rows at a time, for hosts, racks and anywhere together
	MaxGang       = 100_000 // containers in one gang
	maxPlaceBytes = 1024
	maxAmount     = 1 << 42 // of a resource that has no maximum; a gang's total cannot overflow
)

// Largest returns the largest container that an application may ask for: the
// configured maximum or the largest node, whichever is less. The zero id gives the cluster's.
func (s *Scheduler) Largest(appID id.App) resource.Vector {
	var largest resource.Vector
	for i := range s.width {
		largest[i], _ = s.maxAllocation(s.queueOf(appID), i)
	}
	return largest
}

// ExpectGrowth says whether the nodes are about to offer more than they do now.
// While they are, a request that is larger than every node waits, and is not refused.
func (s *Scheduler) ExpectGrowth(growing bool) { s.growing = growing }

func (s *Scheduler) queueOf(appID id.App) *queue {
	if a := s.apps[appID]; a != nil {
		return a.queue
	}
	return s.root
}

// maxAllocation returns the most of resource i for one container, and whether it is the nodes that decide it.
func (s *Scheduler) maxAllocation(q *queue, i int) (most int64, byNodes bool) {
	most = min(cmp.Or(q.MaxAllocation[i], s.cfg.MaxAllocation[i], maxAmount), maxAmount)
	if len(s.nodes) > 0 && !s.growing && s.largest[i] < most && (i != resource.VCores || !s.memoryOnly) {
		return s.largest[i], true
	}
	return most, false
}

// Normalize rounds a request up and fills in its label, or refuses it.
func (s *Scheduler) Normalize(appID id.App, r resource.Request) (resource.Request, error) {
	if err := checkRow(&r); err != nil {
		return r, err
	}
	q := s.queueOf(appID)
	size, err := s.round(q, r.Size)
	if err != nil && r.Count > 0 { // a request may always be withdrawn
		return r, err
	}
	r.Size = size
	if r.Place != resource.Anywhere {
		r.Label, r.Gang = "", false
		return r, nil
	}
	if a := s.apps[appID]; a != nil {
		r.Label = cmp.Or(r.Label, a.label, q.DefaultLabel)
	}
	if r.Count == 0 {
		return r, nil
	}
	return r, s.mayUseLabel(q, r.Label)
}

func checkRow(r *resource.Request) error {
	switch {
	case r.Count < 0:
		return fmt.Errorf("a request for %d containers: the number cannot be negative", r.Count)
	case r.Gang && r.Count > MaxGang:
		return fmt.Errorf("a gang of %d containers is above the limit of %d", r.Count, MaxGang)
	case r.Place == "" || len(r.Place) > maxPlaceBytes:
		return fmt.Errorf("a request must name a host, a rack or %q, in at most %d bytes", resource.Anywhere, maxPlaceBytes)
	default:
		return nil
	}
}

// round returns the rounded size even if it is refused.
func (s *Scheduler) round(q *queue, size resource.Vector) (rounded resource.Vector, err error) {
	for i, amount := range size[:s.width] {
		most, byNodes := s.maxAllocation(q, i)
		step := max(cmp.Or(s.cfg.Increment[i], s.cfg.MinAllocation[i]), 1)
		if i == resource.VCores && s.memoryOnly {
			step = 1
		}
		rounded[i] = min(max(amount, s.cfg.MinAllocation[i], 0), maxAmount)
		if i == resource.Memory {
			rounded[i] = max(rounded[i], 1)
		}
		rounded[i] = (rounded[i] + step - 1) / step * step
		if amount >= 0 && amount <= most && (most > 0 || i != resource.Memory) {
			rounded[i] = min(rounded[i], most)
		} else if err == nil {
			err = s.outOfRange(q, i, amount, most, byNodes)
		}
	}
	return rounded, err
}

func (s *Scheduler) outOfRange(q *queue, i int, amount, most int64, byNodes bool) error {
	asked, limit, key := s.cfg.Types.FormatAmount(i, amount), s.cfg.Types.FormatAmount(i, most), s.cfg.allocationKey("maximum", i)
	switch {
	case amount < 0:
		return fmt.Errorf("a container of %s: an amount cannot be negative", asked)
	case byNodes:
		return fmt.Errorf("a container of %s is above the maximum of %s, which is all that the largest node has, whatever %s allows", asked, limit, key)
	case q.MaxAllocation[i] != 0:
		key = keyMaxAllocation.key(s.cfg.Policy, q.path)
	}
	return fmt.Errorf("a container of %s is above the maximum of %s: ask for less, or raise %s", asked, limit, key)
}

// sane keeps a size that skipped Normalize from upsetting the books.
func (s *Scheduler) sane(size resource.Vector) resource.Vector {
	size[resource.Memory] = max(size[resource.Memory], 1)
	return s.clamp(size)
}

// Ask replaces rows of what an application wants with normalized ones. A grant
// lowers the rows that it matched, and the last grant drops them all. After an
// error, nothing has changed.
func (s *Scheduler) Ask(now time.Time, appID id.App, rows []resource.Request) error {
	a := s.live(appID)
	if a == nil || !a.begun {
		return unknownApp(appID)
	}
	if err := s.checkRows(a, rows); err != nil {
		return err
	}
	s.tick(now)
	s.setRows(a, rows)
	return nil
}

func (s *Scheduler) setRows(a *app, rows []resource.Request) {
	var (
		buffer  [4]*ask
		touched = buffer[:0]
		k       *ask
	)
	for i := range rows {
		r := &rows[i]
		if i == 0 || r.Priority != rows[i-1].Priority || r.ID != rows[i-1].ID || r.Size != rows[i-1].Size {
			key := askKey{r.Priority, r.ID, s.sane(r.Size), nil}
			if k = a.asks[key]; k == nil {
				k = s.newAsk(a, key)
				a.asks[key] = k
			}
			if !k.touched {
				k.touched, touched = true, append(touched, k)
			}
		}
		if r.Place != resource.Anywhere {
			s.setRow(k, r)
			continue
		}
		if r.Label != k.label || r.Gang != k.gang || r.Strict != k.strict {
			s.unlist(k)
		}
		k.count, k.label, k.gang, k.strict = int64(r.Count), r.Label, r.Gang, r.Strict
	}
	for _, k := range touched {
		k.touched = false
		switch {
		case k.count > 0 && k.listed():
			s.update(k)
		case k.count > 0:
			s.list(k)
		case k.local():
			s.unlist(k)
			k.missed, k.patience = time.Time{}, patience{}
		default:
			s.dropAsk(k)
		}
	}
}

func (s *Scheduler) checkRows(a *app, rows []resource.Request) error {
	for i := range rows {
		r := &rows[i]
		if err := checkRow(r); err != nil {
			return err
		}
		if r.Label != "" && r.Place == resource.Anywhere && r.Count > 0 && s.findPartition(r.Label) == nil {
			return s.mayUseLabel(a.queue, r.Label)
		}
	}
	if a.rows+2*len(rows) <= MaxRows {
		return nil
	}
	total, fresh := a.rows, map[askKey]bool{}
	for _, r := range rows {
		key := askKey{r.Priority, r.ID, s.sane(r.Size), nil}
		k := a.asks[key]
		if r.Count > 0 && k == nil && !fresh[key] {
			fresh[key] = true
			total++
		}
		if r.Count > 0 && r.Place != resource.Anywhere && (k == nil || !k.rowsFor(r.Place).has(s.places[r.Place])) {
			total++
		}
	}
	if total > max(MaxRows, a.rows) {
		return fmt.Errorf("an application may have %d request rows at a time, and these would make %d: ask for more as containers are granted", MaxRows, total)
	}
	return nil
}
