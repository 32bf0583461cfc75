use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEventKind};
use fastrand::Rng;
use provscope::tui::keys::{Action, BINDINGS, Key};
use ratatui::layout::Rect;

use crate::viewer::{BARE, COLOUR, Viewer, all_pairs, mouse};

const EVENTS: usize = 600;
const PHRASES: [&str; 10] = [
    "Fa\n",
    "Fsend\n",
    "/a\n",
    "/recv\n",
    "/温\n",
    ":1\n",
    ":99999999999\n",
    ":i 2\n",
    ":i 18446744073709551615\n",
    ":heat.c:26\n",
];

fn key(rng: &mut Rng) -> Event {
    // An export would leave files about.
    let keys = BINDINGS.iter().flat_map(|binding| binding.keys);
    let keys: Vec<_> = keys
        .filter(|(_, action)| *action != Action::Export)
        .collect();
    Event::Key(match rng.choice(keys).unwrap().0 {
        Key::Plain(code) => code.into(),
        Key::Control(letter) => KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL),
    })
}

fn resize(rng: &mut Rng, viewer: &mut Viewer) -> Event {
    let (width, height) = match rng.u8(..4) {
        0 => (rng.u16(1..=4), rng.u16(1..=4)),
        1 => (rng.u16(1..=40), rng.u16(1..=16)),
        _ => (rng.u16(1..=220), rng.u16(1..=34)),
    };
    viewer.area = Rect::new(0, 0, width, height);
    Event::Resize(width, height)
}

#[test]
fn any_keys_at_any_size_draw_a_clean_screen() {
    for (pair, seed) in all_pairs().into_iter().zip(1..) {
        let theme = [COLOUR, BARE][seed as usize % 2];
        let (mut rng, mut viewer) = (Rng::with_seed(seed), Viewer::with(pair, theme, (1, 1)));
        for _ in 0..EVENTS {
            let at = (rng.u16(..viewer.area.width), rng.u16(..viewer.area.height));
            let event = match rng.u8(..20) {
                0 | 1 => resize(&mut rng, &mut viewer),
                2 => mouse(MouseEventKind::Down(MouseButton::Left), at),
                3 => mouse(MouseEventKind::ScrollDown, at),
                4 => {
                    viewer.keys("\x1b").keys(rng.choice(PHRASES).unwrap());
                    continue;
                }
                5 | 6 => Event::Key(KeyCode::Esc.into()),
                _ => key(&mut rng),
            };
            let text = viewer.send(event).text().replace('\n', "");
            assert!(!text.contains(char::is_control), "seed {seed}: {text:?}");
            assert!(theme.unicode || text.is_ascii(), "seed {seed}: {text:?}");
        }
    }
}
