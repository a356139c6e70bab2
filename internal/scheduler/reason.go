package scheduler

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// ReasonKind names the one thing that keeps an application waiting.
type ReasonKind uint8

// The kinds of reason.
const (
	NotWaiting        ReasonKind = iota
	NoNodes                      // no node in its partition takes work
	TooLarge                     // it would not fit even on an empty cluster
	QueueRunningLimit            // too many applications run in a queue
	UserRunningLimit             // its user runs too many
	AMLimit                      // the queue's share for masters is taken
	UserAMLimit                  // its user's part of that share is taken
	QueueLimit                   // a queue is at its maximum
	UserLimit                    // its user has their share of the queue
	NoRoom                       // no node has enough free
	RoomHeld                     // what is free is kept for a request ahead of it
	Gathering                    // room is being kept for it, and is not enough yet
	Preempting                   // containers are being preempted for it
	GangIncomplete               // there is room for only part of its gang
	LocalityWait                 // it waits briefly for a node near its data
	Unwelcome                    // the nodes with room are ones that it ruled out
	Deadlock                     // only masters hold what it needs, and they wait too
)

func (k ReasonKind) String() string {
	return [...]string{
		"not-waiting", "no-nodes", "too-large", "queue-running-limit", "user-running-limit", "am-limit",
		"user-am-limit", "queue-limit", "user-limit", "no-room", "room-held", "gathering", "preempting",
		"gang-incomplete", "locality-wait", "unwelcome", "deadlock",
	}[min(k, Deadlock)]
}

// Reason says why an application waits.
type Reason struct {
	Kind  ReasonKind
	Cause ReasonKind // for a Deadlock, the limit that the masters have reached
	Key   string     // the setting behind the limit, if there is one
	Queue string     // the queue that has the limit, or else the application's
	User  string
	Label string

	Master              bool // what waits is the application's master
	NativeOnly          bool // it has had to pass over nodes of Hadoop's
	Grows               bool // what waits is a container that is to grow
	Gang                int  // the members of the gang that waits, or 0
	Used, Needed, Limit resource.Vector
	Count, MaxCount     int           // applications for the running limits; members for a gang
	Place               int           // in its queue's line, from 1
	Wait                time.Duration // what remains of a LocalityWait
	Holders             []Holder      // for a Deadlock, the first few

	types      resource.Types
	memoryOnly bool
	certain    bool // every master in a Deadlock waits for containers
}

// Holder is a master that takes part in a deadlock.
type Holder struct {
	App     id.App
	User    string
	Holds   resource.Vector
	Waiting bool // it has asked for containers that it cannot get
}

// Short returns one sentence for an application's diagnostics. It never names
// another application, since tools take any id there for the application's own.
func (r Reason) Short() string {
	if r.Kind == NotWaiting {
		return ""
	}
	what := "containers"
	switch {
	case r.Master:
		what = "its master's container"
	case r.Grows:
		what = "a container to grow"
	case r.Gang > 1:
		what = fmt.Sprintf("its gang of %d containers", r.Gang)
	}
	cause, _ := r.words(r.Kind)
	if r.Key != "" {
		cause += " (" + r.Key + ")"
	}
	return fmt.Sprintf("Waiting for %s: %s.", what, cause)
}

// Explain returns a few lines: the cause, the place in line, and what would end the wait.
func (r Reason) Explain() string {
	if r.Kind == NotWaiting {
		return "It is not waiting for the scheduler."
	}
	lines := []string{r.Short()}
	for _, h := range r.Holders {
		line := fmt.Sprintf("  %s of user %q holds %s", h.App, h.User, r.format(h.Holds))
		if h.Waiting {
			line += " and waits for more"
		}
		lines = append(lines, line)
	}
	if r.Place > 0 {
		lines = append(lines, fmt.Sprintf("It is number %d in its queue's line.", r.Place))
	}
	_, remedy := r.words(r.Kind)
	return strings.Join(append(lines, remedy), "\n")
}

func (r Reason) words(kind ReasonKind) (cause, remedy string) {
	used, needed, limit := r.format(r.Used), r.format(r.Needed), r.format(r.Limit)
	amounts := fmt.Sprintf("%s, out of %s; it needs %s", used, limit, needed)
	node := "node"
	if r.Label != "" {
		node = fmt.Sprintf("node with the label %q", r.Label)
	}
	orRaise := ", or when the limit is raised."
	switch kind {
	case NoNodes:
		if r.NativeOnly {
			return "it cannot run on Hadoop's NodeManagers, and no other " + node + " is taking work", "It goes on when one of Bobbin's joins."
		}
		return "no " + node + " is registered and taking work", "It goes on when one joins."
	case TooLarge:
		return fmt.Sprintf("it needs %s, more than it could get on an idle cluster, where the most is %s", needed, limit),
			"Ask for less, or add room."
	case QueueRunningLimit:
		return fmt.Sprintf("queue %s runs %d of at most %d applications", r.Queue, r.Count, r.MaxCount),
			"It goes on when one of them ends" + orRaise
	case UserRunningLimit:
		return fmt.Sprintf("user %q runs %d of at most %d applications", r.User, r.Count, r.MaxCount),
			"It goes on when one of them ends" + orRaise
	case AMLimit:
		return fmt.Sprintf("masters in queue %s use %s", r.Queue, amounts),
			"It goes on when an application in the queue ends" + orRaise
	case UserAMLimit:
		return fmt.Sprintf("the masters of user %q in queue %s use %s", r.User, r.Queue, amounts),
			"It goes on when enough applications in the queue have ended" + orRaise
	case QueueLimit:
		return fmt.Sprintf("queue %s uses %s", r.Queue, amounts), "It goes on when containers in the queue end" + orRaise
	case UserLimit:
		return fmt.Sprintf("user %q in queue %s uses %s", r.User, r.Queue, amounts),
			"It goes on when some of the user's containers end" + orRaise
	case NoRoom:
		if r.Grows {
			return "containers on its node use " + amounts + " more", "It goes on when others there end."
		}
		return fmt.Sprintf("no %s has enough free, as containers use %s", node, amounts),
			"It goes on when containers end, or when a node joins."
	case RoomHeld:
		return fmt.Sprintf("it needs %s, and what is free is kept for a request ahead of it", needed),
			"It goes on when that request starts or stops waiting."
	case Gathering:
		return fmt.Sprintf("it needs %s, and room is being kept for it as containers end", needed),
			"It goes on when enough of them have ended."
	case Preempting:
		return fmt.Sprintf("it needs %s, and other containers are being preempted for it", needed),
			"It goes on when they have stopped."
	case GangIncomplete:
		return fmt.Sprintf("it needs %s at once, and there is room for %d of them", needed, r.Count),
			"It goes on when enough containers have ended, or when a node joins."
	case LocalityWait:
		return "the nodes near its data are busy", fmt.Sprintf("It settles for one further away in %s.", r.Wait)
	case Unwelcome:
		if r.NativeOnly {
			return fmt.Sprintf("it needs %s, and cannot run on Hadoop's NodeManagers, which alone have room", needed),
				"It goes on when one of Bobbin's has room."
		}
		return fmt.Sprintf("it needs %s, and has ruled out the nodes with room, by its blacklist or by strict locality", needed),
			"It goes on when a node that it accepts has room."
	case Deadlock:
		cause, _ = r.words(r.Cause)
		verdict := "deadlock, as only masters are running and each waits for more: "
		if !r.certain {
			verdict = "possible deadlock, as only masters are running: "
		}
		return verdict + cause,
			"If these masters wait for work that cannot start, none will end: kill one, add room, or change the limit."
	default:
		return "", ""
	}
}

// format leaves vcores out where they play no part.
func (r Reason) format(v resource.Vector) string {
	var parts []string
	for i, amount := range v {
		if i == resource.Memory || amount != 0 && (i != resource.VCores || !r.memoryOnly) {
			parts = append(parts, r.types.FormatAmount(i, amount))
		}
	}
	return strings.Join(parts, " and ")
}
