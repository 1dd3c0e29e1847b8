"""The PsychoPy window: timing, keys and the mouse."""

import time

from psychopy import event, logging, visual
from pyglet.window import key as key_codes

from painfit.errors import InputError
from painfit.task.drawing import BACKGROUND, BOX, LINE, NO, PAIRS, YES, Area, Painter, Point
from painfit.task.screens import Answer, Box, CardChoice, Message, Scale, Screen, YesNo
from painfit.task.settings import Settings
from painfit.task.stops import Aborted

NAP = 0.001
_CODES = [code for n, code in vars(key_codes).items() if n == n.upper() and not n.startswith(("MOD_", "MOT"))]
# As PsychoPy reports them. An abort key under any other name, such as "enter", would never be seen.
KEY_NAMES = {key_codes.symbol_string(code).lower().lstrip("_") for code in _CODES} - {"enter"} | {"return"}


class Window:
    def __init__(self, settings: Settings) -> None:
        self._keys = settings["keys"]
        for purpose, name in self._keys.items():
            if name not in KEY_NAMES:
                raise InputError(
                    f"keys.{purpose} is {name!r}, which no key sends. Name a key in lower case, such as "
                    "escape, return, 1 or f12."
                )
        look = settings["window"]
        logging.console.setLevel(logging.ERROR)
        self._window = visual.Window(
            look["size"],
            fullscr=look["fullscreen"],
            screen=look["screen"],
            color=BACKGROUND,
            units="height",
            winType="pyglet",
            checkTiming=False,
        )
        self._mouse = event.Mouse(win=self._window)
        self._painter = Painter(self._window, look)
        # Events, where polling the mouse would miss a quick click and misplace a moving one.
        self._native = self._window.winHandle
        self._native.push_handlers(
            on_mouse_press=self._on_click, on_mouse_motion=self._on_move, on_close=self._on_close
        )
        self._screen: Screen = Message()
        self._pointer: Point = (0.0, 0.0)
        self._inputs: list[tuple[float, str | Point]] = []
        self._operator_pressed = self._closing = False
        self._onset = 0.0
        self._opened = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self._opened

    def wait_until(self, moment: float) -> None:
        self._collect_input()
        while (left := moment - self.now()) > 0:
            if left > 2 * NAP:  # a sleep can overrun, so the last stretch is spent awake
                time.sleep(NAP)
            self._collect_input()

    def show(self, screen: Screen, at: float) -> float:
        start = None
        if isinstance(screen, Scale):
            start = LINE.point(screen.start, 0.5)
        elif isinstance(screen, Box):
            start = BOX.point(*screen.start)
        self._painter.draw(screen, start)
        self.wait_until(at)
        self._window.flip()
        self._screen, self._onset = screen, self.now()
        self._window.mouseVisible = isinstance(screen, CardChoice | YesNo)
        if start:
            self._move_pointer(start)
        self._collect_input()
        self._inputs.clear()  # anything pressed early is not an answer to this screen
        return self._onset

    def answer(self) -> Answer:
        drawn = None
        while True:
            self.wait_until(self.now() + 3 * NAP)
            while self._inputs:
                moment, given = self._inputs.pop(0)
                if (values := self._meaning(given)) is not None:
                    return Answer(self._onset, moment, *values)
            if (cursor := self._confined_cursor()) != drawn:
                self._painter.draw(self._screen, cursor)
                self._window.flip()
                drawn = cursor

    def operator_ready(self) -> bool:
        self._collect_input()
        pressed, self._operator_pressed = self._operator_pressed, False
        return pressed

    def close(self) -> None:
        self._window.close()

    def _meaning(self, given: str | Point) -> tuple[float, float | None] | None:
        """The value and confidence that a key or a click stands for on this screen, if any."""
        match self._screen:
            case Message() if given == self._keys["proceed"]:
                return 0, None
            case CardChoice():
                return self._chosen(given, {"left": PAIRS[0], "right": PAIRS[1]})
            case YesNo():
                return self._chosen(given, {"no": NO, "yes": YES})
            case Scale(top=top, whole=whole) if not isinstance(given, str):
                value = top * LINE.place(given)[0]
                return round(value) if whole else value, None
            case Box() if not isinstance(given, str):
                across, up = BOX.place(given)
                return 100 * up, across
        return None

    def _chosen(self, given: str | Point, options: dict[str, Area]) -> tuple[float, None] | None:
        for number, (key, area) in enumerate(options.items()):
            if given == self._keys[key] if isinstance(given, str) else area.holds(given):
                return number, None
        return None

    def _confined_cursor(self) -> Point | None:
        if not isinstance(self._screen, Scale | Box):
            return None
        area = LINE if isinstance(self._screen, Scale) else BOX
        across, up = area.place(self._pointer)
        if not area.holds(self._pointer):
            self._move_pointer(area.point(across, up))
        if isinstance(self._screen, Box):
            return area.point(across, up)
        top = self._screen.top
        return area.point(round(across * top) / top if self._screen.whole else across, 0.5)

    def _collect_input(self) -> None:
        names = event.getKeys()  # this also hands mouse events to the handlers below
        if self._closing or self._keys["abort"] in names:
            raise Aborted("The window was closed." if self._closing else "The abort key was pressed.")
        self._operator_pressed |= self._keys["operator"] in names
        self._inputs += [(self.now(), name) for name in names]

    def _move_pointer(self, point: Point) -> None:
        self._pointer = point
        self._mouse.setPos(point)

    def _point(self, x: int, y: int) -> Point:
        width, height = self._native.get_size()
        return (x - width / 2) / height, (y - height / 2) / height

    def _on_click(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._inputs.append((self.now(), self._point(x, y)))

    def _on_move(self, x: int, y: int, dx: int, dy: int) -> None:
        self._pointer = self._point(x, y)

    def _on_close(self) -> bool:
        self._closing = True
        return True  # keeps the window until the device has been stopped
