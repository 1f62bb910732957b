package spans

import (
	"time"

	"github.com/omptel/omptel/event"
)

// KeyProfile holds a profile.Profile as JSON. It is on the process span, and on spans of RoleProfile.
const (
	KeyProfile  = "omptel.profile"
	RoleProfile = "profile"
)

const (
	// A profile is sent again once the run is this much older, so that a run of any length sends few.
	profileGrowth = 1.25
	// A run that sends no sums sends its first profile at this age.
	firstProfileAge = int64(time.Minute)
)

// tickProfile sends the profile ahead of the process span, which a kill may prevent.
func (b *Builder) tickProfile(now int64, summed bool) {
	age := now - b.process.Start
	if due := summed || age > firstProfileAge && b.folder.sentSpans == 0; due && !b.chooser.Closed &&
		b.options.Profile != nil && b.process.sampled && float64(age) >= profileGrowth*float64(b.profiledAge) {
		b.profiledAge = age
		b.sendProfile(String(KeyProfile, b.options.Profile(now)), now)
	}
}

func (b *Builder) sendProfile(profile Attribute, now int64) {
	b.draft.note(RoleProfile, RoleProfile, &event.Item{}, now).add(profile)
	b.router.sendAside(b.process)
}

// lastProfile returns the attribute for the process span. If that has no space, it sends a span instead.
func (b *Builder) lastProfile() []Attribute {
	if b.options.Profile == nil || !b.process.sampled {
		return nil
	}
	profile := String(KeyProfile, b.options.Profile(b.process.End))
	if b.router.processSpace.take(0, profile.size()) {
		return []Attribute{profile}
	}
	b.sendProfile(profile, b.process.End)
	return nil
}
