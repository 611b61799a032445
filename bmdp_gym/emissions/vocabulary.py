"""The words of the text emission. No word of one room, wing or remark appears in another."""

# A room's names, and the things that give it away without naming it.
ROOMS = {
    "kitchen galley scullery cookhouse": "saucepan oven skillet spatula colander kettle whisk ladle stove "
    "toaster grater blender wok casserole fridge peeler teapot microwave griddle saucer",
    "library archive bookroom athenaeum": "novel encyclopedia dictionary atlas bookcase manuscript almanac "
    "thesaurus paperback biography anthology bookmark journal memoir textbook catalogue tome periodical "
    "novella pamphlet",
    "garden greenhouse conservatory orangery": "rose tulip fern orchid seedling daisy lily shrub vine "
    "flowerpot cactus sunflower daffodil geranium hedge sapling violet peony hyacinth begonia",
    "workshop smithy toolshed forge": "hammer wrench chisel screwdriver drill anvil vice lathe handsaw "
    "mallet spanner rivet bolt clamp grinder hacksaw crowbar workbench toolbox sander",
    "bathroom washroom lavatory restroom": "bathtub shower towel toothbrush toilet washbasin loofah razor "
    "bathrobe faucet bidet washcloth hairdryer sponge plunger bathmat soapdish deodorant hairbrush urinal",
    "bedroom dormitory bedchamber bunkroom": "pillow mattress duvet blanket quilt nightstand headboard "
    "bedspread cot hammock nightgown pillowcase bunk comforter futon bedsheet crib bolster bedpost nightcap",
    "stable barn cowshed byre": "horse cow goat pony donkey sheep pig calf mule lamb foal ox saddle haystack "
    "trough bridle mare stallion piglet heifer",
    "auditorium bandroom odeon amphitheatre": "violin cello trumpet piano flute oboe harp clarinet trombone "
    "drum guitar tuba saxophone banjo bassoon accordion xylophone viola cymbal mandolin",
    "armoury arsenal gunroom guardroom": "sword spear musket shield helmet crossbow dagger rifle lance "
    "cannon pistol bayonet halberd mace sabre breastplate longbow javelin revolver grenade",
    "infirmary clinic sickbay surgery": "syringe bandage stethoscope scalpel stretcher splint crutch "
    "thermometer wheelchair vaccine nurse doctor tourniquet catheter inhaler antibiotic surgeon gurney "
    "defibrillator pill",
    "observatory planetarium dome lookout": "telescope comet nebula planet galaxy meteor asteroid "
    "constellation orrery astrolabe quasar pulsar satellite eclipse supernova moon astronomer sextant "
    "meteorite starchart",
    "gymnasium gym dojo fieldhouse": "dumbbell treadmill barbell kettlebell trampoline basketball racket "
    "volleyball punchbag hurdle football athlete coach gymnast boxer wrestler scoreboard frisbee discus "
    "weightlifter",
}
# With more states than rooms, each room is found in several wings.
WINGS = (
    "northern northerly",
    "southern southerly",
    "eastern easterly",
    "western westerly",
    "upper upstairs",
    "lower downstairs",
    "inner central",
    "outer outlying",
    "royal regal",
)
NAMING = (
    "You are in the {}.",
    "You find yourself in the {}.",
    "This must be the {}.",
    "The door opens on the {}.",
    "You have reached the {}.",
    "Around you lies the {}.",
    "A sign says that this is the {}.",
    "Your steps bring you to the {}.",
)
DESCRIBING = (
    "You notice one {} and one {}.",
    "Here is the {}, next to the {}.",
    "The {} and the {} catch your eye.",
    "You walk past the {} towards the {}.",
    "Behind the {} you can make out the {}.",
    "Your torch finds the {}, then the {}.",
    "You stop between the {} and the {}.",
    "First comes the {}, and later the {}.",
)
REMARK_SUBJECTS = [
    "A draught",
    "A faint hum",
    "An echo",
    "Your shadow",
    "A whisper",
    "Some dust",
    "A chill",
    "An odd smell",
    "A dull thud",
    "The silence",
    "A flicker",
    "A rumour",
]
REMARK_ENDINGS = [
    "comes and goes",
    "fades away",
    "lingers for a while",
    "follows you",
    "makes you pause",
    "seems familiar",
    "drifts by",
    "returns",
    "means nothing",
    "grows stronger",
    "puzzles you",
    "is soon forgotten",
]
CONSONANTS, VOWELS = "bdfgjklmnpqvxz", "aeiou"  # of invented names
